//! `ash changes show --patch`, held against the real `git apply`.

use super::*;

const FILES: &str = r"seq 20 > long; printf 'a\r\nb\r' > dos; printf 'caf\351\n' > latin; printf 'x\0y' > binary; : > empty
    echo one > one; echo two > two; echo f > was-file; mkdir was-folder; echo in > was-folder/in; ln -s one link; ln -s one was-link
    echo m > moved; echo r > replaced; echo s > source; seq 9 > edited; head -c 300000 /dev/urandom > large; echo c > chain";
const WORK: &str = r#"sed -i 's/^2$/-- two/; /19/d' long; printf 'a\r\nc\r' > dos; printf 'th\351' >> latin; printf '\0z' >> binary; rm empty
    mv one t; mv two one; mv t two; rm was-file; mkdir was-file; echo new > was-file/new; rm -r was-folder; echo now > was-folder
    ln -sf two link; rm was-link; echo plain > was-link; ln -s long new-link; mkdir to; mv moved 'to/a b'; chmod +x 'to/a b'
    mv source replaced; mv edited renamed; echo 10 >> renamed; mv large larger; mv chain chained; echo anew > chain
    echo q > 'q"\é'; echo n > $'new\nline'; echo sp > 'a b.txt'; : > new-empty; head -c 9000 /dev/urandom > random; chmod +x .gitignore"#;
const LIST: &str = "find . -name .git -prune -o ! -type d -printf '%p %y %l\\n' | sort; find . -name .git -prune -o -type f -perm /100 -print | sort
    find . -name .git -prune -o -type f -exec cksum {} + | sort";

#[test]
fn git_makes_the_same_files_of_a_patch_as_ash_does_of_its_set_and_can_take_it_back() {
    for hash in ["sha1", "sha256"] {
        let w = own_world();
        w.shell(&format!("rm -rf .git; git init -q --object-format={hash}; {FILES}; cp -a . ~/twin"));
        let before = w.shell(LIST);
        rehearse(&w, "", WORK);
        w.shell("ash changes show --patch > ~/pending.patch 2> ~/said; cd ~/twin; git apply ~/pending.patch");
        w.shell("ash changes apply --yes; ash changes show --patch > ~/applied.patch");
        assert_eq!(w.shell(&format!("cd ~/twin; {LIST}")), w.shell(LIST));
        assert_eq!(w.shell("cat ~/said; cmp ~/pending.patch ~/applied.patch"), "");
        assert_eq!(w.shell(&format!("cd ~/twin; git apply -R ~/applied.patch; {LIST}")), before);
    }
}

#[test]
fn what_no_patch_can_hold_is_named_and_a_secret_is_not_in_it() {
    let w = world();
    rehearse(&w, "", "rm .env; mkdir hollow; echo more >> src/work.txt; git commit -qam More");
    let output = w.ash(&words("changes show --patch")).exits(0);
    output.stdout.has("+more").lacks(CANARY).lacks(".git/").lacks("NOTE_NAME");
    output.stderr.has("it is git's own data: .git\n").has("it is a secret: .env").has("no content changes: hollow");

    rehearse(&w, "", "cp .env plain.txt");
    let output = w.ash(&words("changes show --patch")).exits(0);
    assert_eq!((&*output.stdout, output.stderr.contains("a stand-in in place of your secret: plain.txt")), ("", true));
}

#[test]
fn a_patch_that_lacks_a_file_exits_3() {
    let w = world();
    w.shell("printf 'a\\0' > binary");
    rehearse(&w, "", "printf b >> binary; echo new > new");
    w.shell("printf mine >> binary");
    let output = w.ash(&words("changes show --patch")).exits(3);
    output.stdout.has("+new").lacks("binary");
    output.stderr.has("it has changed since, and ash has no copy: binary");
}

#[test]
fn a_terminal_is_shown_its_escape_sequences_and_not_sent_them() {
    let w = own_world();
    rehearse(&w, "", r"printf '\033]0;hijacked\a\n' > a");
    let terminal = Terminal::start(&w, "bash");
    terminal.enter("ash changes show --patch");
    terminal.screen().has("+\\u{1b}]0;hijacked");
    terminal.title().lacks("hijacked");
}
