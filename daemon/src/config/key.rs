//! Which key belongs at an endpoint.

use url::{Origin, Url};

use super::{
    AwsCredentials, ConfigError, Kind, PRESETS, Preset, Settings, address,
    choice::{Choice, Located, is_azure},
    layer::Layer,
    provider_table::ProviderTable,
};
use crate::domain::Secret;

const TOKEN: &str = "AI_AUTH_TOKEN";
const AWS_SECRET: &str = "AWS_SECRET_ACCESS_KEY";

/// A variable in which a vendor's own tools look for its key.
struct VendorKey {
    name: &'static str,
    /// The variable that gives it another address.
    moved_by: Option<&'static str>,
    /// Whether the endpoint in question is the vendor's own.
    is_at_vendor: bool,
}

fn is_at_azure(endpoint: &Url) -> bool {
    let host = endpoint.host_str().unwrap_or_default();
    is_azure(host) || [".cognitiveservices.azure.com", ".services.ai.azure.com"].iter().any(|it| host.ends_with(it))
}

/// Those of the place's own preset first, as one gateway may stand for several vendors.
fn vendor_keys(place: &Located) -> Vec<VendorKey> {
    let (host, at) = (place.endpoint.host_str().unwrap_or_default(), Preset::at(&place.endpoint).map(|it| it.name));
    let presets = place.preset.into_iter().chain(PRESETS).flat_map(|preset| {
        let (moved_by, is_at_vendor) = (preset.address_variable(), at == Some(preset.name));
        preset.key_variables.iter().map(move |name| VendorKey { name, moved_by, is_at_vendor })
    });
    let is_bedrock = host.starts_with("bedrock-runtime") && host.ends_with(".amazonaws.com");
    let others = [
        VendorKey { name: "AZURE_OPENAI_API_KEY", moved_by: Some(address::AZURE), is_at_vendor: is_azure(host) },
        VendorKey { name: "AWS_BEARER_TOKEN_BEDROCK", moved_by: None, is_at_vendor: is_bedrock },
    ];
    presets.chain(others).collect()
}

impl Settings {
    /// A key goes only to the origin that it was configured with. A job takes only the key that it was made with, or the
    /// one that its provider's own table names.
    pub(super) fn find_key(&self, place: &Located, named: bool, choice: &mut Choice) -> Result<(), ConfigError> {
        let (origin, kind, target) = (place.endpoint.origin(), choice.target.kind, &mut choice.target);
        let mut take = |name: &str, value: &str| {
            (target.key, target.key_advice) = (Some(Secret::new(value)), format!("Check the key in {name}"));
            target.key_variable = Some(name.into());
        };
        let pin = self.caller.pin.as_ref();
        let pinned = pin.and_then(|pin| pin.key_variable.as_deref());
        let may_use = |name: &str| pinned.is_none_or(|pinned| pinned == name);
        // The token that is held for a job names no provider, so it must not follow a table to another address.
        let has_moved = pin.is_some_and(|pin| pin.origin != origin.ascii_serialization());
        let mut tokens = Vec::from_iter(self.variables.all(TOKEN));
        tokens.retain(|token| {
            !token.value.is_empty() && may_use(TOKEN) && !(has_moved && token.layer() == Layer::Environment)
        });
        let belongs = |layer| match self.place(layer, None) {
            Ok(Some(its)) => its.endpoint.origin() == origin,
            _ => named && layer == Layer::Environment,
        };
        // Beside the variable that names this provider, the token beats the provider's own key. Elsewhere it may be
        // left over from another provider, so it is the last resort, and for a well-known host only if exported.
        let points =
            |layer| ["AI_ENDPOINT", "AI_PROVIDER"].iter().any(|name| self.variables.get_up_to(layer, name).is_some());
        let token = tokens.iter().find(|token| belongs(token.layer()));
        if let Some(token) = token.filter(|token| pinned.is_some() || points(token.layer())) {
            take(TOKEN, &token.value);
            return Ok(());
        }
        let is_here =
            |table: &&ProviderTable| table.endpoint.as_ref().is_some_and(|endpoint| endpoint.origin() == origin);
        let table = match place.table {
            Some((name, table)) => self.keyed_table(name, table, &origin)?,
            None => (self.file.providers.values().filter(is_here))
                .find(|table| pinned.is_none() || table.api_key_env.as_deref() == pinned),
        };
        if let Some(name) = table.and_then(|table| table.api_key_env.as_ref()) {
            let unset = || pin.map_or_else(|| ConfigError::NoKey(name.clone()), |pin| pin.key_is_gone(name, None));
            take(name, &self.variables.get(name).ok_or_else(unset)?.value);
            return Ok(());
        }
        let vendors = vendor_keys(place);
        let usual: Vec<_> =
            vendors.iter().filter(|key| self.leads_to(key, Layer::Environment, &place.endpoint)).collect();
        let its_own = |key: &&VendorKey| {
            let mut values = self.variables.all(key.name).filter(|setting| !setting.value.is_empty());
            Some((key.name, values.find(|setting| self.leads_to(key, setting.layer(), &place.endpoint))?))
        };
        if let Some(command) = table.and_then(|table| table.api_key_command.clone()) {
            (choice.key_command, choice.target.key_advice) =
                (Some(command), "Check the key that api_key_command prints".into());
        } else if let Some((name, setting)) = usual.iter().filter(|key| may_use(key.name)).find_map(its_own) {
            take(name, &setting.value);
        } else if let Some(aws) =
            self.aws_credentials(&place.endpoint).filter(|_| kind == Kind::Bedrock && may_use(AWS_SECRET))
        {
            (choice.target.aws, choice.target.key_advice) =
                (Some(aws), "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".into());
            choice.target.key_variable = Some(AWS_SECRET.into());
        } else if let Some(token) = token.filter(|token| usual.is_empty() || token.layer() == Layer::Environment) {
            take(TOKEN, &token.value);
        } else if let Some(pin) = pin {
            let variable = pinned.or(usual.first().map(|key| key.name)).unwrap_or(TOKEN);
            let gone = pin.key_is_gone(variable, self.companion(variable, &usual));
            if pinned.is_some() {
                return Err(gone);
            }
            // It was made without a key, and a local server may need none.
            choice.target.key_advice = format!("No key was sent: {gone}");
            choice.missing_key = Some(gone);
        } else {
            let elsewhere = vendors.iter().filter(|key| key.is_at_vendor || usual.iter().any(|it| it.name == key.name));
            let elsewhere =
                elsewhere.filter_map(|key| Some((key.name, self.variables.get(key.name)?, key.moved_by?))).next();
            let advice = match (usual.first(), place.table, tokens.first()) {
                _ if let Some((name, setting, moved_by)) = elsewhere => {
                    match usual.iter().any(|key| key.name == name) {
                        true => format!(
                            "{name} (in {}) does not follow a {moved_by} that is only exported, so set the two in one place",
                            setting.place
                        ),
                        false => format!(
                            "{name} belongs to the address in {moved_by}. Unset that, or name this provider's key with \
                         api_key_env"
                        ),
                    }
                }
                (Some(key), ..) => format!("set {}", key.name),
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

    /// The variable that a key in `.ash_env` needs beside it.
    fn companion(&self, variable: &str, usual: &[&VendorKey]) -> Option<&'static str> {
        match variable {
            TOKEN => Some("AI_ENDPOINT"),
            AWS_SECRET => Some("AWS_ACCESS_KEY_ID"),
            _ => usual.iter().find(|key| key.name == variable)?.moved_by.filter(|it| self.variables.get(it).is_some()),
        }
    }

    /// Whether a key that is set in this layer is meant for the endpoint.
    fn leads_to(&self, key: &VendorKey, layer: Layer, endpoint: &Url) -> bool {
        match key.moved_by.map_or(Ok(None), |name| self.address_in(name, layer)) {
            Ok(Some(address)) => address.origin() == endpoint.origin(),
            Ok(None) => key.is_at_vendor,
            Err(_) => false,
        }
    }

    /// The table, if its key is meant for this origin.
    fn keyed_table<'a>(
        &self,
        name: &str,
        table: &'a ProviderTable,
        origin: &Origin,
    ) -> Result<Option<&'a ProviderTable>, ConfigError> {
        let place = |top| self.named(top, name, None, None).ok();
        let Some(now) = place(Layer::Environment).filter(|place| place.endpoint.origin() == *origin) else {
            return Ok(None);
        };
        // An exported address may come from a project's .envrc, and a stored key must not follow that.
        let has_moved =
            place(Layer::EnvFile).map_or(!is_at_azure(&now.endpoint), |stored| stored.endpoint.origin() != *origin);
        let exported_key = table.api_key_env.as_ref().and_then(|name| self.variables.get(name));
        let is_stored =
            table.api_key_command.is_some() || exported_key.is_some_and(|key| key.layer() < Layer::Environment);
        let of_azure = (now.kind == Some(Kind::Azure)).then_some(address::AZURE);
        match of_azure.or(now.preset.and_then(Preset::address_variable)) {
            Some(variable) if has_moved && is_stored => Err(ConfigError::Moved { provider: name.into(), variable }),
            _ => Ok(Some(table)),
        }
    }

    /// A signature does not give the key away, so these may sign for any endpoint that speaks Bedrock.
    fn aws_credentials(&self, endpoint: &Url) -> Option<AwsCredentials> {
        let secret = |name| self.variables.get(name).map(|setting| Secret::new(&setting.value));
        let in_host =
            endpoint.host_str()?.strip_suffix(".amazonaws.com").and_then(|host| host.strip_prefix("bedrock-runtime."));
        Some(AwsCredentials {
            access_key_id: self.variables.get("AWS_ACCESS_KEY_ID")?.value.clone(),
            secret_key: secret(AWS_SECRET)?,
            session_token: secret("AWS_SESSION_TOKEN"),
            region: in_host.or(self.aws_region()).unwrap_or("us-east-1").into(),
        })
    }

    /// Every provider key that this caller has, so that none is sent or stored by accident.
    pub fn known_keys(&self) -> Vec<Secret> {
        const OTHERS: [&str; 5] =
            [TOKEN, "AZURE_OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", AWS_SECRET, "AWS_SESSION_TOKEN"];
        let configured = self.file.providers.values().filter_map(|table| table.api_key_env.as_deref());
        let usual = PRESETS.iter().flat_map(|preset| preset.key_variables).chain(&OTHERS).copied();
        configured
            .chain(self.file.mcp.values().filter_map(|server| server.bearer_env.as_deref()))
            .chain(usual)
            .flat_map(|name| self.variables.all(name))
            .filter(|setting| !setting.value.is_empty())
            .map(|setting| Secret::new(&setting.value))
            .collect()
    }
}
