//! Why a review is held.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// The model has answered, or a process must see the real files.
    Ask,
    /// A call that needs no question is about to get the whole network.
    GrantedCall,
    /// The user is about to be asked about a command that would act on what is staged, so no grant stands in for them.
    AskedCall,
    /// The turn did not finish, so what it staged may be half done.
    Unfinished,
}
