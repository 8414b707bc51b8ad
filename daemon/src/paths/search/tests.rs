use std::{os::unix::fs::symlink, time::Duration};

use super::*;

struct Tree {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Tree {
    fn with(files: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let tree = Self { root: folder.path().canonicalize().unwrap().join("top/project"), _folder: folder };
        files.iter().for_each(|file| tree.write(file));
        tree
    }

    fn write(&self, file: &str) {
        let path = self.root.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.root.join(from), self.root.join(to)).unwrap();
    }

    fn search(&self, extent: Extent) -> Found {
        let mut found = Found::default();
        search(&self.root, extent, &Secrets::default(), &mut found);
        found
    }

    fn names(&self, paths: &[PathBuf]) -> Vec<String> {
        let names = paths.iter().map(|path| path.strip_prefix(&self.root).unwrap().to_str().unwrap().to_owned());
        BTreeSet::from_iter(names).into_iter().collect()
    }
}

#[test]
fn a_search_finds_each_secret_that_was_made_since_the_last() {
    type Change = fn(&Tree);
    let cases: [(&str, Change, &[&str]); 9] = [
        ("nothing", |_| {}, &[]),
        ("a new file", |tree| tree.write("a/b/.env"), &["a/b/.env"]),
        ("a new folder", |tree| tree.write("a/b/c/d/tls.key"), &["a/b/c/d/tls.key"]),
        ("a new name", |tree| tree.rename("a/b/plain", "a/b/prod.env"), &["a/b/prod.env"]),
        (
            "a folder that was renamed first",
            |tree| {
                tree.rename("a", "z");
                tree.search(Extent::WHOLE);
                tree.write("z/b/.env");
            },
            &["z/b/.env"],
        ),
        (
            "a folder above it replaced",
            |tree| {
                tree.rename("a", "../old");
                tree.write("a/b/.env");
            },
            &["a/b/.env"],
        ),
        (
            "a folder made anew",
            |tree| {
                fs::remove_dir_all(tree.root.join("a")).unwrap();
                tree.write("a/b/.env");
            },
            &["a/b/.env"],
        ),
        (
            "a folder above the root replaced",
            |tree| {
                let top = tree.root.parent().unwrap();
                fs::rename(top, top.with_file_name("old")).unwrap();
                tree.write("a/b/.env");
            },
            &["a/b/.env"],
        ),
        (
            "a rest",
            |tree| {
                index::rest();
                tree.write("a/b/.env");
            },
            &["a/b/.env"],
        ),
    ];
    for is_watched in [true, false] {
        let extent = Extent { is_watched, ..Extent::WHOLE };
        let trees = cases.map(|_| Tree::with(&["a/b/plain"]));
        // Until then, no change time would be trusted.
        std::thread::sleep(Duration::from_millis(30));
        for ((name, change, expected), tree) in cases.iter().zip(trees) {
            assert_eq!(tree.search(extent), Found::default());
            change(&tree);
            assert_eq!(tree.names(&tree.search(extent).secrets), *expected, "{name}, watched: {is_watched}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_secret_is_found_though_its_event_was_lost() {
    let tree = Tree::with(&["busy/one", "calm/plain"]);
    tree.search(Extent::WHOLE);
    let queue: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    for _ in 0..=queue.min(100_000) / 4 {
        tree.rename("busy/one", "busy/two");
        tree.rename("busy/two", "busy/one");
    }
    tree.write("calm/.env");
    assert_eq!(tree.names(&tree.search(Extent::WHOLE).secrets), ["calm/.env"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_secret_that_came_and_went_is_reported() {
    let tree = Tree::with(&["a/plain"]);
    // Another test may end every watch meanwhile.
    let is_ever_reported = (0..100).any(|_| {
        tree.search(Extent::WHOLE);
        tree.write("a/early.env");
        tree.rename("a/early.env", "a/early");
        tree.search(Extent::WHOLE);
        let since = Some(std::time::Instant::now());
        tree.write("a/.env");
        tree.rename("a/.env", "a/gone");
        let found = tree.search(Extent { since, ..Extent::WHOLE });
        found == Found { appeared: vec![tree.root.join("a/.env")], ..Found::default() }
    });
    assert!(is_ever_reported);
}

#[test]
fn packages_get_only_the_budget_that_the_users_own_folders_leave() {
    for (packages, mark) in [("node_modules", "a"), ("env", "pyvenv.cfg"), ("build", "CACHEDIR.TAG")] {
        let tree = Tree::with(&["src/a/b/c/d/main.c", "src/a/b/c/d/.env", &format!("{packages}/{mark}")]);
        for package in ["one", "two"] {
            (0..30).for_each(|file| tree.write(&format!("{packages}/{package}/{file}.js")));
        }
        let small = Extent { entries: 20, ..Extent::WHOLE };
        let secrets = vec![tree.root.join("src/a/b/c/d/.env")];
        let unreached = vec![tree.root.join(packages).join("one")];
        assert_eq!(tree.search(small), Found { secrets, unreached, ran_out: true, ..Found::default() });
    }
}

#[test]
fn a_hard_link_is_found_though_it_is_newer_than_the_listing() {
    let tree = Tree::with(&[".env", "a/plain", "b/plain", ".git/objects/plain"]);
    let other_names = || {
        let roots = [tree.root.clone()];
        tree.names(&hard_links(&roots, &Secrets::default(), &tree.search(Extent::WHOLE)))
    };
    assert_eq!(other_names(), [""; 0]);
    for (from, to) in [(".env", "a/twin"), (".env", ".git/objects/twin"), ("b/plain", "b/twin")] {
        fs::hard_link(tree.root.join(from), tree.root.join(to)).unwrap();
    }
    assert_eq!(other_names(), [".env", ".git/objects/twin", "a/twin"]);
}

#[test]
fn links_are_sought_among_packages_only_if_those_are_a_root() {
    let tree = Tree::with(&["one", "two", "a/plain", "node_modules/b/plain"]);
    symlink("../one", tree.root.join("a/.env")).unwrap();
    symlink("../../two", tree.root.join("node_modules/b/.env")).unwrap();
    let linked = |roots: &[PathBuf]| tree.names(&linked_secrets(roots, &Secrets::default()));
    assert_eq!(linked(&[tree.root.join("a"), tree.root.clone()]), ["one"]);
    assert_eq!(linked(&[tree.root.join("node_modules"), tree.root.clone()]), ["one", "two"]);
}

#[test]
fn what_is_secret_protected_or_has_another_name_is_unwritable() {
    let tree = Tree::with(&[".git/HEAD", "a/.env", "a/plain", "b/plain", "bin/tool", "c/config.fish", "d/.gitignore"]);
    let secrets = Secrets { protected: vec![tree.root.join("bin")], ..Secrets::default() };
    tree.search(Extent::WHOLE);
    fs::hard_link(tree.root.join("b/plain"), tree.root.join("../twin")).unwrap();
    let found = unwritable(&tree.root, &secrets);
    assert_eq!(tree.names(&found.protected), [".git", "a/.env", "bin", "c/config.fish"]);
    assert_eq!(tree.names(&found.special), ["b/plain"]);
}
