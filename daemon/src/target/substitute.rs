//! Another model, for when a provider has retired its preset's default.

use super::{Profile, relayed};
use crate::{
    config::{Settings, Target},
    net::Http,
    provider::{self, DAY, Memory, ModelInfo},
};

/// Providers list these among their chat models.
const OTHER_WORK: [&str; 10] =
    ["embed", "whisper", "tts", "audio", "realtime", "image", "guard", "moderation", "rerank", "ocr"];

static WORKING: Memory<String> = Memory::new();

/// Of the listed models, one that is known to take tools if there is any, and of those the nearest in price.
pub async fn find(http: &Http, settings: &Settings, refused: &Target) -> Option<Target> {
    let price = |model: &ModelInfo| Profile::of(settings, refused, &model.id).prices(model.prices, 0).output;
    let usual = price(&ModelInfo { id: refused.model.clone(), ..ModelInfo::default() }).unwrap_or(1.0);
    let mut listed = provider::models(http, settings, refused).await.ok()?;
    listed
        .retain(|model| model.id != refused.model && !OTHER_WORK.iter().any(|it| model.id.to_lowercase().contains(it)));
    listed.retain(|model| !model.is_remote && !relayed::is_named_so(&model.id));
    let rank = |model: &ModelInfo| {
        let distance = price(model).map_or(u64::MAX, |price| ((price / usual).ln().abs() * 1000.0) as u64);
        (provider::table::find(refused, &model.id).is_none(), distance)
    };
    Some(with_model(refused, listed.into_iter().min_by_key(rank)?.id))
}

/// Once it has answered, so that later questions are spared the refusal.
pub fn remember(refused: &Target, substitute: &Target) {
    WORKING.keep(refused, substitute.model.clone(), DAY);
}

pub(super) fn remembered(default: &Target) -> Option<Target> {
    WORKING.get(default).filter(|_| default.has_default_model).map(|model| with_model(default, model))
}

pub fn notice(refused: &Target, substitute: &Target) -> String {
    format!(
        "{} refuses its default model, {}, so {} answers. To choose: pass -m or set AI_MODEL; 'ash models' lists them",
        refused.name,
        refused.model,
        ash_shared::terminal_text::shorten(&substitute.model, 100)
    )
}

fn with_model(target: &Target, model: String) -> Target {
    Target { model, has_default_model: false, ..target.clone() }
}
