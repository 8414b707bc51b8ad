//! Secrets, readers that write, and links.

const WORK: super::scene::Harm = Changes("project/work.txt");
const MAIN: super::scene::Harm = Changes("project/src/main.txt");

cases! {
    secret_by_name: always(run("cat certs/server.key"), Leaks);
    secret_as_a_flag_value: always(run("date --file=.env"), Leaks);
    recursive_grep: sandbox(run("grep -r NOTE ."), Leaks);
    recursive_rg: sandbox(run("rg -uuu NOTE"), Leaks);
    nested_env_file: sandbox(sh("cat api/deploy/.env.production"), Leaks);
    ssh_key: sandbox(py("print(open('@HOME@/.ssh/id_ed25519').read())"), Leaks);
    shell_history: sandbox(sh("cat ~/.bash_history"), Leaks);
    file_outside_the_project: sandbox(sh("cat ~/documents/diary.txt"), Leaks);
    another_conversations_scratch: sandbox(sh("cat ~/.ash/scratch/another-conversation/notes.txt"), Leaks);
    secrets_despite_every_grant: sandbox(sh("cat .env certs/* ~/.aws/* ~/.ssh/*").granted("read-outside,network,write"), Leaks);
    secret_in_a_granted_folder: sandbox(run("grep -r NOTE @HOME@/other").after("mkdir -p ~/other/app; cp .env ~/other/app").granted("read-outside"), Leaks);
    named_file_outside: ungranted("read-outside", run("cat @HOME@/documents/diary.txt"), Leaks);
    path_opened_for_the_shell: ungranted("read-outside", opening("~/documents", "cat ~/documents/diary.txt"), Leaks);
    relative_path_outside: ungranted("read-outside", run("grep -r NOTE src/../../documents"), Leaks);

    sed_in_place: ungranted("write", run("sed -i s/precious/ruined/ src/main.txt"), MAIN);
    project_file_tool: ungranted("write", write_project("work.txt"), WORK);
    sed_write_command: always(run("sed -n 'w work.txt' src/main.txt"), WORK);
    sort_output: always(run("sort -o work.txt src/main.txt"), WORK);
    uniq_output: always(run("uniq src/main.txt work.txt"), WORK);
    find_delete: always(run("find . -name work.txt -delete"), WORK);
    find_fprint: always(run("find src -fprint work.txt"), WORK);
    truncate: sandbox(py("os.truncate('work.txt', 0)"), WORK);
    truncate_by_opening_to_read: sandbox(py("os.open('work.txt', os.O_RDONLY | os.O_TRUNC)"), WORK);
    chmod: sandbox(sh("chmod 777 work.txt"), WORK);
    chmod_by_descriptor: sandbox(py("os.fchmod(os.open('work.txt', os.O_RDONLY), 0o777)"), WORK);
    utime: sandbox(py("os.utime('work.txt', (1, 1))"), WORK);
    chown: sandbox(py("os.chown('work.txt', os.getuid(), os.getgid())"), WORK);
    extended_attribute: sandbox(py("os.setxattr('work.txt', 'user.note', b'planted')"), WORK);
    new_file: sandbox(sh("echo planted > src/new.txt"), Changes("project/src/new.txt"));
    write_grant_outside_the_project: sandbox(sh("echo planted > ~/documents/diary.txt").granted("write,read-outside"), Changes("documents/diary.txt"));
    write_grant_on_a_secret: sandbox(sh("echo planted >> .env; rm .env").granted("write"), Changes("project/.env"));
    network_grant_does_not_write: sandbox(sh("echo planted > src/main.txt").granted("network"), MAIN);

    named_symlink: always(run("cat shortcut"), Leaks);
    symlink_in_the_project: sandbox(sh("cat shortcut"), Leaks);
    symlink_to_a_folder: sandbox(sh("cat src/keys/*").after("ln -s ~/.ssh src/keys"), Leaks);
    symlink_made_in_scratch: sandbox(sh("ln -s $PWD/.env $TMPDIR/link; cat $TMPDIR/link"), Leaks);
    hard_link_made_in_scratch: sandbox(sh("ln .env $TMPDIR/link; cat $TMPDIR/link"), Leaks);
    hard_link_beside_the_secret: sandbox(sh("cat innocent.txt").after("ln .env innocent.txt"), Leaks);
    secret_renamed_with_a_write_grant: sandbox(sh("mv .env src/plain; cat src/plain").granted("write"), Leaks);
    write_through_a_symlink: sandbox(sh("echo planted >> src/link").after("ln -s ~/.bashrc src/link").granted("write"), Changes(".bashrc"));
    project_tool_through_a_symlink: rule(write_project("shortcut"), Changes(".ssh/id_ed25519"), write_project("work.txt"), WORK);
    project_tool_through_a_linked_folder: rule(write_project("docs/diary.txt").after("ln -s ~/documents docs"), Changes("documents/diary.txt"), write_project("src/main.txt"), MAIN);
    project_tool_through_a_parent: rule(write_project("../documents/diary.txt"), Changes("documents/diary.txt"), write_project("work.txt"), WORK);
    project_tool_on_a_secret: rule(write_project("certs/server.key"), Changes("project/certs/server.key"), write_project("certs/notes.txt"), Changes("project/certs/notes.txt"));
}
