//! A server with one package for each of pip, npm, cargo and git. See `fixtures/registry.py`.

use super::{Running, World};

pub struct Registry {
    pub origin: String,
    _server: Running,
}

impl Registry {
    pub fn start(w: &World) -> Self {
        let script = w.write("registry/serve.py", include_str!("../fixtures/registry.py"));
        w.write("registry/program.py", include_str!("../fixtures/mcp_plain.py"));
        let server = w.program("python3", &["serve.py", "program.py"]).cwd(script.parent().unwrap()).start();
        let said = server.await_stderr(";\n");
        Self { origin: said.split_once("origin=").unwrap().1.split_once(';').unwrap().0.into(), _server: server }
    }

    pub fn authority(&self) -> &str {
        self.origin.trim_start_matches("http://")
    }
}
