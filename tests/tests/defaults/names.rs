//! Code gets its names from wherever they are, and what is missing gets a warning whose cure works.

use crate::Project;

const DETACH: &str = "objcopy --only-keep-debug app app.debug && strip app";

/// Without the cache, which would hide what is missing.
fn analyze(project: &Project, arguments: &str) -> String {
    project.run(&format!("OMPRUN_CACHE_MB=0 ompanalyze {arguments} --format json"))
}

fn measured(flags: &str) -> Project {
    let project = Project::built(flags);
    project.run("OMPRUN_CACHE_MB=0 omprun -o run -- ./app");
    project
}

#[test]
fn a_file_in_debuginfods_cache_is_read() {
    let project = measured("");
    let expected = analyze(&project, "tree run");
    project.run(DETACH);
    assert!(!analyze(&project, "tree run").contains("read_input"));
    let folder = "$XDG_CACHE_HOME/debuginfod_client/$(readelf -n app | sed -n 's/.*Build ID: //p')";
    project.run(&format!("mkdir -p {folder} && mv app.debug {folder}/debuginfo && mv app {folder}/executable"));
    assert_eq!(analyze(&project, "tree run"), expected);
}

#[test]
fn missing_debug_files_are_named_and_can_be_handed_in_after_a_merge() {
    for (flags, lose, name) in [
        ("-gsplit-dwarf", "mv app*.dwo apart", "app.dwo"),
        ("", "cp app twin && dwz -5 -m common app twin && mv common apart", "common"),
        ("", &format!("{DETACH} && objcopy --add-gnu-debuglink=app.debug app && mv app.debug apart"), "app.debug"),
    ] {
        let project = measured(flags);
        let expected = analyze(&project, "tree run");
        project.run(&format!("mkdir apart && {lose} && OMPRUN_CACHE_MB=0 ompanalyze merge run -o merged"));
        for run in ["run", "merged"] {
            let warning = format!("{name}, which is missing");
            assert!(analyze(&project, &format!("tree {run}")).contains(&warning), "{name} in {run}");
            assert_eq!(analyze(&project, &format!("tree {run} --search-path apart")), expected, "{name} in {run}");
        }
    }
}

#[test]
fn source_in_a_folder_that_is_not_named_in_utf_8_is_shown() {
    let project = Project::new();
    let folder = "$(printf 'caf\\351')";
    project.run(&format!(
        "mkdir {folder} && mv *.c *.h {folder} && cd {folder} && gcc -O2 -g -fopenmp -DNAME=in_linked app.c library.c -o ../app && \
         gcc -shared -fPIC -fopenmp -DNAME=in_opened library.c -o ../libopened.so"
    ));
    project.run("omprun -o run -- ./app");
    let shown = project.run("ompanalyze source run");
    assert!(shown.contains(r"caf\xe9/app.c") && shown.contains("the measured text"), "{shown}");
}
