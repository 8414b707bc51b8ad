//! Which key belongs at an endpoint.

use url::Url;

use super::{
    AwsCredentials, ConfigError, Kind, Preset, Settings,
    choice::{Choice, Place},
    provider_table::ProviderTable,
    variables::Layer,
};
use crate::domain::Secret;

const TOKEN: &str = "AI_AUTH_TOKEN";

impl Settings {
    /// A key goes only to the origin that it was configured with.
    pub(super) fn find_key(&self, place: &Place, named: bool, choice: &mut Choice) -> Result<(), ConfigError> {
        let (origin, kind, target) = (place.endpoint.origin(), choice.target.kind, &mut choice.target);
        let mut take = |name: &str, value: &str| {
            (target.key, target.key_advice) = (Some(Secret::new(value)), format!("Check the key in {name}"))
        };
        let tokens: Vec<_> = self.variables.all(TOKEN).filter(|token| !token.value.is_empty()).collect();
        let belongs = |layer| match self.place(layer, None) {
            Ok(Some(its)) => its.endpoint.origin() == origin,
            _ => named && layer == Layer::Environment,
        };
        // Beside the variable that names this provider, the token beats the provider's own key. Elsewhere it may be
        // left over from another provider, so it is the last resort, and for a well-known host only if exported.
        let points =
            |layer| ["AI_ENDPOINT", "AI_PROVIDER"].iter().any(|name| self.variables.get_up_to(layer, name).is_some());
        let token = tokens.iter().find(|token| belongs(token.layer()));
        if let Some(token) = token.filter(|token| points(token.layer())) {
            take(TOKEN, &token.value);
            return Ok(());
        }
        let is_here =
            |table: &&ProviderTable| table.endpoint.as_ref().is_some_and(|endpoint| endpoint.origin() == origin);
        let table = match place.table {
            Some((name, table)) => {
                self.named(name, None, None).is_ok_and(|its| its.endpoint.origin() == origin).then_some(table)
            }
            None => self.file.providers.values().find(is_here),
        };
        if let Some(name) = table.and_then(|table| table.api_key_env.as_ref()) {
            take(name, &self.variables.get(name).ok_or_else(|| ConfigError::NoKey(name.clone()))?.value);
            return Ok(());
        }
        let usual = self.usual_key_variables(&place.endpoint);
        if let Some(command) = table.and_then(|table| table.api_key_command.clone()) {
            (choice.key_command, choice.target.key_advice) =
                (Some(command), "Check the key that api_key_command prints".into());
        } else if let Some((name, setting)) = usual.iter().find_map(|name| Some((name, self.variables.get(name)?))) {
            take(name, &setting.value);
        } else if let Some(aws) = self.aws_credentials(&place.endpoint).filter(|_| kind == Kind::Bedrock) {
            (choice.target.aws, choice.target.key_advice) =
                (Some(aws), "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".into());
        } else if let Some(token) = token.filter(|token| usual.is_empty() || token.layer() == Layer::Environment) {
            take(TOKEN, &token.value);
        } else {
            let advice = match (usual.first(), place.table, tokens.first()) {
                (Some(name), ..) => format!("set {name}"),
                (_, Some(_), _) => "give the provider an api_key_env or api_key_command".into(),
                (_, _, Some(token)) => {
                    format!("{TOKEN} (in {}) belongs to another endpoint, so set one beside AI_ENDPOINT", token.place)
                }
                _ => format!("set {TOKEN}"),
            };
            choice.target.key_advice = format!("No key was sent: {advice}");
            choice.missing_key = Some(ConfigError::NeedsKey { origin: origin.ascii_serialization(), advice });
        }
        Ok(())
    }

    fn usual_key_variables(&self, endpoint: &Url) -> &'static [&'static str] {
        match endpoint.host_str().unwrap_or_default() {
            host if host.ends_with(".openai.azure.com") => &["AZURE_OPENAI_API_KEY"],
            host if host.starts_with("bedrock-runtime") && host.ends_with(".amazonaws.com") => {
                &["AWS_BEARER_TOKEN_BEDROCK"]
            }
            _ => Preset::at(endpoint).map_or(&[], |preset| preset.key_variables),
        }
    }

    /// A signature does not give the key away, so these may sign for any endpoint that speaks Bedrock.
    fn aws_credentials(&self, endpoint: &Url) -> Option<AwsCredentials> {
        let secret = |name| self.variables.get(name).map(|setting| Secret::new(&setting.value));
        let in_host =
            endpoint.host_str()?.strip_suffix(".amazonaws.com").and_then(|host| host.strip_prefix("bedrock-runtime."));
        Some(AwsCredentials {
            access_key_id: self.variables.get("AWS_ACCESS_KEY_ID")?.value.clone(),
            secret_key: secret("AWS_SECRET_ACCESS_KEY")?,
            session_token: secret("AWS_SESSION_TOKEN"),
            region: in_host.or(self.aws_region()).unwrap_or("us-east-1").into(),
        })
    }

    /// Every provider key that this caller has, so that none is sent or stored by accident.
    pub fn known_keys(&self) -> Vec<Secret> {
        const OTHERS: [&str; 5] =
            [TOKEN, "AZURE_OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
        let configured = self.file.providers.values().filter_map(|table| table.api_key_env.as_deref());
        let usual = super::PRESETS.iter().flat_map(|preset| preset.key_variables).chain(&OTHERS).copied();
        configured
            .chain(self.file.mcp.values().filter_map(|server| server.bearer_env.as_deref()))
            .chain(usual)
            .flat_map(|name| self.variables.all(name))
            .filter(|setting| !setting.value.is_empty())
            .map(|setting| Secret::new(&setting.value))
            .collect()
    }
}
