//! What a call costs, and the daily budgets.

use std::time::Duration;

use tokio::sync::Mutex;

use super::run::Run;
use crate::{
    config::{Limits, Target},
    domain::{Cost, Money, Usage},
    failure::Failure,
    net::Http,
    policy,
    provider::{self, DAY, Memory},
    target::Profile,
};

/// The answer has been shown, and its caller is waiting for the exit.
const PRICE_PATIENCE: Duration = Duration::from_millis(1500);

/// Those for all providers together, and for this one.
fn budgets(run: &Run) -> [&Limits; 2] {
    [&run.settings.file.limits, &run.chosen.limits]
}

fn cost_limit(limits: &Limits) -> Option<Money> {
    limits.cost_per_day.and_then(Money::from_dollars).filter(|limit| limit.0 > 0)
}

pub async fn check(run: &Run, profile: &Profile) -> Result<(), Failure> {
    let is_free = is_free(run, profile);
    let limits =
        budgets(run).map(|it| (it.tokens_per_day.filter(|&most| most > 0), cost_limit(it).filter(|_| !is_free)));
    if limits == [(None, None); 2] {
        return Ok(());
    }
    for ((tokens, cost), today) in
        limits.into_iter().zip(run.services.store.spent_today(run.target().name.clone()).await?)
    {
        if let Some(budget) = tokens.filter(|&budget| today.tokens >= budget) {
            return Err(Failure::Budget { budget, spent: today.tokens });
        } else if let Some(budget) = cost.filter(|&budget| today.cost >= budget) {
            return Err(Failure::CostBudget { budget, spent: today.cost });
        }
    }
    Ok(())
}

fn is_free(run: &Run, profile: &Profile) -> bool {
    match profile.settings.prices {
        prices if prices.are_known() => (prices.input, prices.output) == (Some(0.0), Some(0.0)),
        _ => run.target().is_self_hosted() && policy::is_local(&run.target().endpoint, false) && !run.chosen.is_relayed,
    }
}

/// Asks the server for its prices, if they are needed and it may have any. That waits until a reply has been shown.
pub async fn learn_prices(run: &Run, profile: &Profile, usage: Usage) {
    static LOOKING: Mutex<()> = Mutex::const_new(());
    static TOO_SLOW: Memory<()> = Memory::new();
    let (target, has_budget) = (run.target(), has_cost_limit(run));
    let is_unpriced = !profile.settings.prices.are_known() && usage.cost == Cost::Unset;
    if is_unpriced && provider::may_list_prices(target) && (has_budget || TOO_SLOW.get(target).is_none()) {
        let look_up = async {
            // Of a crowd of first questions, the others then find the answer remembered.
            let _alone = LOOKING.lock().await;
            // A connection of its own, which is then closed, as the reply's may not be free yet.
            provider::facts(&Http::default(), &run.settings, target).await
        };
        tokio::select! {
            biased;
            _ = Box::pin(look_up) => {}
            () = tokio::time::sleep(PRICE_PATIENCE), if !has_budget => TOO_SLOW.keep(target, (), DAY),
            () = run.events.abandoned() => {}
        }
    }
}

fn has_cost_limit(run: &Run) -> bool {
    budgets(run).into_iter().any(|limits| cost_limit(limits).is_some())
}

/// By the user's prices, else by the provider's own bill, else by its listing or the table.
pub fn cost_of(target: &Target, profile: &Profile, usage: Usage) -> Option<Money> {
    let by_price = || profile.prices(provider::cached_facts(target).prices, usage.input).cost_of(usage);
    usage.cost.known().filter(|_| !profile.settings.prices.are_known()).or_else(by_price)
}

/// For a call that has no cost, if a budget would have counted it.
pub fn uncounted(run: &Run, profile: &Profile) -> Option<String> {
    let target = run.target();
    (has_cost_limit(run) && !is_free(run, profile)).then(|| {
        format!(
            "the price of {model} is not known, so cost_per_day does not count it. Set input_price and output_price under \
             [models.{model:?}] in config.toml",
            model = target.model
        )
    })
}
