//! Spreads work on many files over a few cores. The threads end with it, so that an idle daemon has none.

use std::io;

use rayon::{ThreadPoolBuilder, prelude::*};

/// Fewer are done sooner than threads are started.
const MANY: usize = 128;

/// For a walk, most of which is spent in the kernel.
pub fn in_parallel<T: Send>(walk: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    const MOST: usize = 4;
    // A thread takes up other folders while it waits for one, each with a walk of its own.
    const STACK_BYTES: usize = 64 << 20;
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST));
    let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    pool.map_err(io::Error::other)?.install(walk)
}

/// The results are in the order of `items`. Each run of neighbours has a `state` of its own, such as a cache.
pub fn map<'a, T: Sync, S, R: Send>(
    items: &'a [T],
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &'a T) -> io::Result<R> + Sync,
) -> io::Result<Vec<R>> {
    if items.len() < 2 * MANY {
        let mut state = state();
        return items.iter().map(|item| work(&mut state, item)).collect();
    }
    in_parallel(|| items.par_iter().with_min_len(MANY).map_init(&state, &work).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_or_many_keep_their_order_and_one_error_fails_them_all() {
        for count in [3, 10 * MANY] {
            let items = Vec::from_iter(0..count);
            assert_eq!(map(&items, || (), |(), &item| Ok(item)).unwrap(), items);
            let all_but_last = |(): &mut (), &item: &usize| match item + 1 == count {
                true => Err(io::Error::other("the last")),
                false => Ok(item),
            };
            assert_eq!(map(&items, || (), all_but_last).unwrap_err().to_string(), "the last");
        }
    }
}
