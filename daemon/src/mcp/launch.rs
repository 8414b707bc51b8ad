//! How one server is reached, for one caller.

use ash_shared::sha256;
use url::Url;

use crate::{
    config::{McpServer, Settings},
    exec::{self, Plan, Stage},
    net::Http,
    policy::{self, Process, Scope},
};

pub enum Launch {
    Process(Box<Plan>),
    Http(reqwest::Client, Url),
}

impl Launch {
    /// With a key that is the same only for callers who may share the server.
    pub fn prepare(name: &str, server: &McpServer, settings: &Settings, http: &Http) -> Result<(String, Self), String> {
        let mut scope = Scope::new(settings, &settings.home.scratch());
        scope.cwd = scope.project.clone();
        let identity = format!("{name} {server:?} {:?}", scope.project);
        if let Some(url) = &server.url {
            let client = http.client(url, None, settings).map_err(|error| error.to_string())?;
            let route = Http::ROUTE_VARIABLES.map(|name| settings.variables.get(name).map(|setting| &setting.value));
            return Ok((
                sha256(format!("{identity} {route:?} {}", settings.tools.strict)),
                Self::Http(client, url.clone()),
            ));
        }
        let passed =
            server.env.iter().filter_map(|name| Some((name.clone(), settings.variables.get(name)?.value.clone())));
        let passed: Vec<_> = passed.collect();
        scope.scratch.push(format!("mcp-{name}-{}", &sha256(format!("{identity} {passed:?}"))[..16]));
        let Process { program, argv, grants } =
            policy::mcp_process(server, &scope).map_err(|error| error.to_string())?;
        let mut env = exec::server_environment(&program, &settings.caller, &scope.scratch);
        env.extend(passed.into_iter().map(|(name, value)| (name.clone(), settings.caller.exact(&name, value))));
        // Not in the project, where `python3 -m` or `npx` would run a stranger's code as the server.
        let plan = Plan::new(scope.scratch, vec![Stage { program, argv, env, grants }]);
        Ok((sha256(serde_json::to_vec(&plan).map_err(|error| error.to_string())?), Self::Process(plan.into())))
    }
}
