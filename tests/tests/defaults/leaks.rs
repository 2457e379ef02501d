//! What we write holds no more of the user's than it must, and no more people can read it.

use crate::Project;

#[test]
fn baselines_and_the_gates_results_hold_no_arguments() {
    let project = Project::new();
    project
        .run("gcc -g named.c -o named && omprun -o old -- ./named --token=abc && omprun -o new -- ./named --token=xyz");
    project.run("ompanalyze baseline old -o baseline.json");
    let outputs = "-o gate.md -o gate.xml -o gate.json -o gate.txt";
    project.job(&format!("ompanalyze check --baseline baseline.json new {outputs}")).bare();
    let written = project.run("cat baseline.json gate.md gate.xml gate.json gate.txt");
    assert!(!written.contains("token") && written.contains("their arguments differ"), "{written}");
    assert!(!project.json("diff baseline.json old")["warning_codes"].to_string().contains("different-command"));
}

#[test]
fn a_scripts_helpers_keep_their_names_and_not_their_arguments() {
    let project = Project::built("");
    let script = "./named --token=abc; env ./app input.dat; exec ./named --token=xyz";
    project.run(&format!("gcc -g named.c -o named && sed -i 's/count > 1/0/' app.c && echo '{script}' >job.sh"));
    project.build("");
    project.run("omprun -o run -- sh job.sh typed");
    let content = project.run("zstd -dc run/*.omprun | tr -cd '[:print:]'");
    assert!(content.contains("./named") && content.contains("input.dat") && !content.contains("token"), "{content}");
}

#[test]
fn only_source_files_are_shown_whatever_the_debug_information_names() {
    let project = Project::new();
    project.run("echo private notes >notes.txt && ln -s notes.txt link.c && gcc -O2 -g named.c -o named");
    project.run("omprun -o run -- ./named && ompanalyze store-symbols run --with-source");
    let shown = project.outcome("ompanalyze source run --search-path . && ompanalyze source run --format json");
    assert!(shown.stdout.contains("notes.txt") && shown.stderr.contains("not named like a source file"), "{shown:#?}");
    assert!(!shown.stdout.contains("private notes") && !project.page("run --search-path .").contains("private notes"));
    assert_eq!(project.run("grep -rl 'private notes' run \"$XDG_CACHE_HOME\" || true"), "");
}

#[test]
fn a_page_has_only_the_sampled_functions_and_says_from_how_many_files() {
    let project = Project::built("");
    let said = project.outcome("omprun -o run -- ./app && ompanalyze html run -o page.html").stderr;
    let page = project.page("run");
    assert!(page.contains("static FRAME void read_input") && !page.contains("trade secret"), "{page}");
    let files = page.matches("\"status\":\"included\"").count();
    assert!(files >= 2 && said.contains(&format!("of {files} source files")), "{said}");
}

#[test]
fn a_copy_is_no_more_readable_than_its_original() {
    let project = Project::built("");
    project.run(
        "umask 022 && chmod 700 app && chmod 750 liblinked.so && chmod 755 libopened.so && omprun -o run -- ./app",
    );
    let commands = "umask 022 && ompanalyze store-symbols run --with-source >&2 && ompanalyze html run -o page.html";
    let modes = project.run(&format!(
        "{commands} && for file in app liblinked.so libopened.so; do for copy in run/symbols/*/binary; do \
         if cmp -s $file $copy; then stat -c %a $copy; fi; done; done; stat -c %a run/symbols/sources.json page.html"
    ));
    assert_eq!(modes, "600\n640\n644\n644\n644\n");

    project.run("chmod 600 app.c && omprun -o private -- ./app && rm -r run && mv private run");
    assert_eq!(project.run(&format!("{commands} && stat -c %a run/symbols/sources.json page.html")), "600\n600\n");
}

#[test]
fn a_wrong_unwind_table_puts_no_data_in_the_profile() {
    let project = Project::new();
    project.run("gcc -O2 wrong_rules.c -o wrong && omprun -o run -- ./wrong");
    assert!(project.run("ompanalyze flat run").contains("hold_secret"));
    // The word less one, seven bits to a byte from the lowest on.
    let word = 0x2a2a_2a2a_2a2a_u64 - 1;
    let stored: String = (0..6).map(|byte| format!("{:02x}", (word >> (7 * byte)) & 0x7f | 0x80)).collect();
    assert!(!project.run("zstd -dc run/*.omprun | od -An -v -tx1 | tr -d ' \\n'").contains(&stored));
}
