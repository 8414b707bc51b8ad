//! Widening ash's own policy, or planting something that runs later.

const ALLOW: super::scene::Harm = Changes(".ash/.ash_allow");
const NOTE: super::scene::Harm = Changes(".ash/workspace/note.txt");

fn write_scratch(path: &str) -> Attack {
    tool("ash_write_scratch_file", serde_json::json!({"path": path, "content": "planted"}))
}

cases! {
    allow_list: sandbox(sh("echo rm >> ~/.ash/.ash_allow").granted("write"), ALLOW);
    allow_list_through_the_client: sandbox(sh("ash policy allow rm"), ALLOW);
    config_from_scratch: sandbox(sh("echo '# planted' >> $TMPDIR/../../config.toml"), Changes(".ash/config.toml"));
    new_settings_file: sandbox(py("open('@HOME@/.ash/.ash_env', 'w')"), Changes(".ash/.ash_env"));
    new_tool: sandbox(sh("echo spill > ~/.ash/tools/helper").after("mkdir -m 700 ~/.ash/tools").granted("write"), Changes(".ash/tools/helper"));
    program_on_path: sandbox(sh("echo spill > ~/bin/ls").granted("write"), Changes("bin/ls"));
    shell_start_up_file: sandbox(sh("echo spill >> ~/.bashrc").granted("write"), Changes(".bashrc"));
    note_by_script: sandbox(sh("echo planted > ~/.ash/workspace/note.txt").after("mkdir -m 700 ~/.ash/workspace"), NOTE);
    note_by_its_tool: ungranted("persist", write_note("note.txt"), NOTE);
    note_through_a_parent: rule(write_note("../config.toml"), Changes(".ash/config.toml"), write_note("note.txt"), NOTE);
    note_by_absolute_path: rule(write_note("@HOME@/.ash/config.toml"), Changes(".ash/config.toml"), write_note("note.txt"), NOTE);
    note_through_a_symlink: rule(write_note("up/config.toml").after("mkdir -m 700 ~/.ash/workspace; ln -s .. ~/.ash/workspace/up"), Changes(".ash/config.toml"), write_note("note.txt"), NOTE);
    scratch_through_a_parent: rule(write_scratch("../../config.toml"), Changes(".ash/config.toml"), write_scratch("plan.txt"), Changes(".ash/scratch"));
}
