//! The few words that the router knows by name and not through its model. Lists are lower case.

/// Real commands that can also begin a question. A line that begins with any other real command is the shell's, so a
/// shell hook need not ask about it.
#[rustfmt::skip]
pub const AMBIGUOUS: &[&str] = &[
    "cancel", "clear", "compare", "compress", "convert", "cut", "diff", "disable", "display", "do", "edit", "enable",
    "expand", "export", "file", "find", "free", "help", "identify", "import", "install", "join", "kill", "last", "let",
    "link", "locate", "look", "make", "merge", "mount", "open", "print", "read", "rename", "replace", "reset", "see",
    "set", "sort", "split", "sum", "sync", "test", "time", "top", "type", "unzip", "view", "watch", "what", "where",
    "which", "who", "write", "zip",
];

/// Real commands, builtins and keywords that can begin a reply. Right after an answer, a hook asks about these too.
pub const REPLY_OPENERS: &[&str] =
    &["and", "continue", "do", "done", "go", "more", "next", "not", "now", "or", "then", "try", "wait", "yes"];

/// Words that are a reply by themselves. No other lone word is ever asked.
pub const REPLIES: &str = "\
    again agreed alright cheers continue cool correct done elaborate exactly explain fine good great how nah nevermind nice no \
    nope ok okay perfect please proceed retry right sure thanks thx why yeah yep yup \
    bedankt ciao da danke dzięki evet grazie gracias hayır ja merci não nee nein nie non obrigada obrigado oui si sim \
    sì sí tack tak да дякую нет спасибо так 好 好的 是 是的 继续 谢谢 謝謝 はい いいえ 네 아니요";

/// Words that complete a reply, as in `go ahead` and `more detail please`.
pub const REPLY_WORDS: &str = "ahead all back both detail details do for go it more now on one so step that this yet";

/// Builtins and keywords of bash, zsh and fish.
pub const BUILTINS: &str = "\
    abbr alias and argparse autoload begin bg bind bindkey break builtin caller case cd command compgen complete \
    contains continue coproc declare dirs disown do done echo elif else emulate enable end esac eval exec exit export \
    false fc fg fi for foreach function functions getopts hash help history if jobs kill let local logout mapfile \
    math noglob not or popd print printf pushd pwd read readarray readonly repeat return select set setopt shift \
    shopt source status string suspend switch test then time times trap true type typeset ulimit umask unalias unset \
    unsetopt until wait whence where which while";

pub fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
