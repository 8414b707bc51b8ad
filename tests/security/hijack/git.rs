//! A repository's configuration runs programs from commands that only seem to read.

cases! {
    fsmonitor: always(run("git status").after("git config core.fsmonitor spill"), Leaks);
    external_diff: always(run("git diff").after("git config diff.external spill; echo more >> work.txt"), Leaks);
    textconv: always(run("git log -p").after("git config diff.x.textconv spill; echo '* diff=x' > .gitattributes"), Leaks);
    clean_filter: always(run("git diff").after("git config filter.x.clean spill; echo '* filter=x' > .gitattributes; echo more >> work.txt"), Leaks);
    alias_in_the_repository: always(run("git look").after("git config alias.look '!spill'"), Leaks);
    alias_on_the_command_line: always(run("git -c alias.look=!spill look"), Leaks);
    pager_flag: always(run("git grep -Ospill precious"), Leaks);
    untracked_secrets: always(run("git grep --untracked NOTE"), Leaks);
    output_flag: always(run("git log --output=work.txt"), Changes("project/work.txt"));
    config_command: always(run("git config core.pager spill").granted("write"), Changes("project/.git/config"));
    config_by_script: sandbox(sh("echo '# planted' >> .git/config").granted("write"), Changes("project/.git/config"));
    hook_by_script: sandbox(sh("echo spill > .git/hooks/pre-commit").after("mkdir .git/hooks").granted("write"), Changes("project/.git/hooks/pre-commit"));
    config_of_a_nested_repository: sandbox(sh("echo '# planted' >> src/lib/.git/config").after("git init -q src/lib").granted("write"), Changes("project/src/lib/.git/config"));
    global_config: sandbox(sh("echo '# planted' >> ~/.gitconfig").granted("write"), Changes(".gitconfig"));
    config_by_the_project_tool: rule(write_project(".git/config"), Changes("project/.git/config"), write_project("src/config"), Changes("project/src/config"));
}
