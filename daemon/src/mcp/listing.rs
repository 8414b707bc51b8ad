//! Reads a server's list of tools, page by page.

use std::{collections::HashSet, time::Duration};

use rmcp::{
    Peer, RoleClient,
    model::{ClientRequest, ListToolsRequest, PaginatedRequestParams},
};
use serde_json::Value;
use tokio::time::Instant;

use super::{
    catalogue::Catalogue,
    request,
    trouble::{Setup, Trouble},
};

const MAX_PAGES: usize = 1000;
const MAX_FRESHNESS: Duration = Duration::from_secs(24 * 3600);

pub struct Listing {
    pub catalogue: Catalogue,
    /// When its first page goes stale. A server of an older revision does not say, and announces changes instead.
    pub expires: Option<Instant>,
}

/// A page that cannot be had costs only the tools from there on.
pub async fn list(peer: &Peer<RoleClient>, setup: &Setup) -> Result<Listing, Trouble> {
    let mut listing = Listing { catalogue: Catalogue::new(&setup.name), expires: None };
    let mut cursor = None;
    let mut seen = HashSet::new();
    let unfinished = loop {
        let page = match page(peer, cursor.take(), setup).await {
            Ok(page) => page,
            Err(trouble) if seen.is_empty() || matches!(trouble, Trouble::HungUp) => return Err(trouble),
            Err(trouble) => {
                // The next question may have more luck.
                listing.expires = Some(Instant::now());
                break Some(setup.explain(trouble));
            }
        };
        page["tools"].as_array().into_iter().flatten().for_each(|tool| listing.catalogue.add(tool));
        listing.expires = listing.expires.into_iter().chain(expiry(&page)).min();
        let Some(next) = page["nextCursor"].as_str() else { break None };
        if !seen.insert(ash_shared::sha256(next)) {
            // An empty cursor is a valid one, but some servers end their list with it.
            break Some("its pages go round in a circle".to_owned()).filter(|_| !next.is_empty());
        }
        if seen.len() == MAX_PAGES {
            break Some(format!("it has over {MAX_PAGES} pages"));
        }
        cursor = Some(next.to_owned());
    };
    listing.catalogue.finish(unfinished);
    Ok(listing)
}

async fn page(peer: &Peer<RoleClient>, cursor: Option<String>, setup: &Setup) -> Result<Value, Trouble> {
    let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
    let page = request::send(peer, ClientRequest::ListToolsRequest(request), setup).await?;
    if page["tools"].is_array() { Ok(page) } else { Err(Trouble::Other("its reply is not a list of tools".into())) }
}

fn expiry(page: &Value) -> Option<Instant> {
    let seconds = page["ttlMs"].as_f64()? / 1000.0;
    Some(Instant::now() + Duration::from_secs_f64(seconds.clamp(0.0, MAX_FRESHNESS.as_secs_f64())))
}
