//! The words that the router knows. Lists are lower case.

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

const REPLIES: &str = "continue,do it,go ahead,no,ok,sure,thanks,try again,why,yes,yes do it,yes please";

pub fn is_reply(line: &str) -> bool {
    REPLIES.split(',').any(|reply| reply == line.trim().trim_end_matches(['.', '!', '?']))
}

/// Builtins and keywords of bash, zsh and fish.
pub const BUILTINS: &str = "\
    abbr alias and argparse autoload begin bg bind bindkey break builtin caller case cd command compgen complete \
    contains continue coproc declare dirs disown do done echo elif else emulate enable end esac eval exec exit export \
    false fc fg fi for foreach function functions getopts hash help history if jobs kill let local logout mapfile \
    math noglob not or popd print printf pushd pwd read readarray readonly repeat return select set setopt shift \
    shopt source status string suspend switch test then time times trap true type typeset ulimit umask unalias unset \
    unsetopt until wait whence where which while";

/// Commands whose arguments are another command, which may hold any words.
pub const WRAPPERS: &str = "do time watch";

/// Programs that are often mistyped or given free text. Installed or not, they begin no question.
pub const PROGRAMS: &str = "\
    ack aider ansible apt ash aws banner brew cargo cat claude codex cowsay curl ddgr docker echo espeak figlet \
    gcloud gemini git googler grep helm howdoi jrnl kubectl llm logger lolcat make man mkdir npm ollama pip podman \
    printf python say sgpt ssh sudo task terraform tldr todo toilet touch trans wall yarn";

pub const QUESTION_OPENERS: &str = "\
    am any anything are aren't can can't could did didn't difference do does doesn't don't has have hello hey hi how \
    how's hows i i'd i'm i've is isn't it's let's my please should thanks was were what what's whats when when's \
    where where's which who who's whose why why's will won't would";

pub const VERBS: &str = "\
    add analyse analyze append archive assign build calculate change check clean close combine compare compress \
    compute connect convert copy count create debug decode decompress define delete describe determine diagnose \
    disable display download draft enable encode execute explain extract fetch filter find fix force format generate \
    get give go help identify improve insert inspect install kill list locate look make merge modify monitor move \
    open output print proofread read recommend refactor remind remove rename replace report restart retrieve review \
    rewrite run save scan search send set show sort split start stop store suggest summarise summarize teach tell \
    translate troubleshoot turn undo uninstall update upload use verify view write";

/// Verbs that name no program, so that one more word is enough.
pub const VERBS_OF_ASKING: &str = "define describe explain summarise summarize";

/// Words of English grammar that are hardly ever a subcommand, a target or a file's name.
pub const STRONG_GRAMMAR: &str = "\
    an any are been being between could did does each every everything has have here how i'm into is it its many me \
    much my our please should than that the their them there these they this those under using was we were what \
    what's when where whether which whose why within without would you your";

/// Words of English grammar that commands use too: `make all`, `ip a`, `nmcli radio wifi on`.
pub const WEAK_GRAMMAR: &str = "\
    a about above after all and as at be before below bigger biggest but by called can containing current directories \
    directory do except files folder folders for from i if in inside larger largest last modified most named newer \
    not of older on only or out over owned owns recursively running since smaller so some to uses versus vs with";

pub fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
