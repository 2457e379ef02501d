//! A measurement keeps its meaning when the program is rebuilt, edited or removed.

use std::os::unix::fs::MetadataExt;

use crate::Project;

const EDIT: &str = "sed -i '1i\\\\n\\n' app.c library.c && sed -i 's/the measured text/another text/' app.c";
const CLEAN: &str = "rm -f app *.so *.dwo";

/// All that the names decide.
fn views(project: &Project, prefix: &str) -> String {
    project.run(&format!("for view in report tree regions; do {prefix} ompanalyze $view run --format json; done"))
}

#[test]
fn a_run_that_was_never_analyzed_has_its_names_after_a_rebuild() {
    for (flags, command) in [
        ("", "./app"),
        ("-Wl,--build-id=none", "./app"),
        ("", "sh -c './app; true'"),
        ("-Wl,--build-id=none", "env ./app killed; true"),
    ] {
        let project = Project::built(flags);
        project.run(&format!("omprun -o run -- {command}"));
        let before = views(&project, "OMPRUN_CACHE_MB=0");
        assert!(
            ["read_input", "in_linked", "in_opened", "library.c"].iter().all(|name| before.contains(name)),
            "{before}"
        );
        project.run(EDIT);
        project.build(flags);
        assert_eq!(views(&project, ""), before, "{flags} {command}");
        assert!(views(&project, "OMPRUN_CACHE_MB=0").contains("rebuilt-binary"));
        project.run(CLEAN);
        assert_eq!(views(&project, ""), before, "{flags} {command}");
    }
}

#[test]
fn split_debug_files_are_kept_and_stripping_loses_nothing() {
    for (flags, after) in [("-gsplit-dwarf", CLEAN), ("", "strip app *.so")] {
        let project = Project::built(flags);
        project.run("omprun -o run -- ./app");
        let before = views(&project, "");
        project.run(after);
        assert_eq!(views(&project, ""), before, "{flags}");
    }
}

#[test]
fn a_static_runtime_is_still_warned_of() {
    let (project, source) = (Project::new(), omprun_tests::repository().join("tests/programs/launch/team.c"));
    project.run(&format!("gcc -O2 -g -fopenmp -I. '{}' -o app -l:libgomp.a -Wl,--as-needed", source.display()));
    project.run("omprun -o run -- ./app && rm app");
    assert!(project.run("ompanalyze run --format json").contains("static-runtime"));
}

#[test]
fn a_large_library_is_kept_at_the_end() {
    let project = Project::built("");
    project.run("head -c 20000000 /dev/zero >>libopened.so && omprun -o run -- ./app");
    project.run(CLEAN);
    assert!(project.run("ompanalyze flat run").contains("in_opened"));
}

#[test]
fn measure_edit_rebuild_measure_and_compare() {
    let project = Project::built("");
    project.run("omprun --repeat 3 -o old -- ./app && sed -i 's/(150)/(400)/' app.c");
    project.build("");
    project.run("omprun --repeat 3 -o new -- ./app");
    assert_eq!(project.json("diff old new")["comparison"]["whole_run"]["function"], "read_input");
}

#[test]
fn the_text_that_was_measured_is_shown_or_none() {
    let source = "ompanalyze source run --function read_input";
    for (is_analyzed, change) in [
        (true, EDIT),
        (true, "rm app.c"),
        (false, EDIT),
        (false, "sed 's/the measured text/another text/' app.c >b && touch -d 2001-01-01 b && mv b app.c"),
    ] {
        let project = Project::built("");
        project.run(if is_analyzed { "omprun -o run -- ./app && ompanalyze run" } else { "omprun -o run -- ./app" });
        project.run(change);
        let (outcome, page) = (project.outcome(source), project.page("run"));
        for shown in [&outcome.stdout, &page] {
            assert!(shown.contains("the measured text") == is_analyzed && !shown.contains("another text"), "{shown}");
        }
        assert_eq!(outcome.stderr.contains("was changed after the measured build"), !is_analyzed, "{outcome:#?}");
    }
    // It is edited before the run, but not built again.
    let project = Project::built("");
    project.run(&format!("sleep 0.05 && {EDIT} && omprun -o run -- ./app"));
    assert!(!project.run(source).contains("text"));
}

#[test]
fn the_cache_is_private_bounded_and_can_be_listed_emptied_and_turned_off() {
    let project = Project::built("");
    project.run("OMPRUN_CACHE_MB=0 omprun -o off -- ./app && OMPRUN_CACHE_MB=0 ompanalyze off");
    assert_eq!(project.cached().len(), 0);
    project.run("umask 0 && omprun -o run -- ./app && ompanalyze run");
    assert_eq!(project.cached().len(), 3);
    assert_eq!(project.run("find \"$XDG_CACHE_HOME/omprun/binaries\" -perm /077"), "");
    let listing = project.run("ompanalyze cache");
    assert!(["3 builds", "/app\n", "/libopened.so"].iter().all(|it| listing.contains(it)), "{listing}");
    assert!(project.run("ompanalyze cache --clear").starts_with("Removed 3 builds") && project.cached().is_empty());

    // Each build takes 0.4 MB of the megabyte.
    for build in 1..=4 {
        project.run(&format!(
            "gcc -g named.c -o big{build} -Wl,--build-id=0x0{build} && head -c 400000 /dev/zero >>big{build} && \
             OMPRUN_CACHE_MB=1 omprun -o run{build} -- ./big{build}"
        ));
    }
    let listing = project.run("ompanalyze cache");
    assert!(project.cached().len() == 2 && listing.contains("big3") && listing.contains("big4"), "{listing}");
    let too_large = project.outcome("head -c 2000000 /dev/zero >>app && OMPRUN_CACHE_MB=1 omprun -o large -- ./app");
    assert!(too_large.stderr.contains("larger than the cache"), "{too_large:#?}");
    let refused = project.job("OMPRUN_CACHE_MB=1G omprun -- ./app").bare();
    assert!(refused.status.code() == Some(125) && refused.stderr.contains("whole number of megabytes"), "{refused:#?}");
}

#[test]
fn a_binary_is_copied_once_and_a_dead_claim_is_taken_over() {
    let project = Project::built("");
    project.run("omprun -o first -- ./app");
    let stamps = || {
        Vec::from_iter(project.cached().iter().map(|it| it.metadata().map(|it| (it.ino(), it.ctime_nsec())).unwrap()))
    };
    let before = stamps();
    project.run("omprun -o second -- ./app && omprun -o third -- env ./app");
    assert_eq!(stamps(), before);

    // Another process has claimed each copy.
    project.cached().iter().for_each(|binary| std::fs::rename(binary, binary.with_extension("partial")).unwrap());
    let claims = "\"$XDG_CACHE_HOME\"/omprun/binaries/*/binary.partial";
    project.run(&format!("touch {claims} && omprun -o claimed -- ./app"));
    assert_eq!(project.cached().len(), 0);
    project.run(&format!("touch -m -d '-5 min' {claims} && omprun -o nearly-done -- ./app"));
    assert_eq!(project.cached().len(), 0);
    project.run(&format!("touch -d '-5 min' {claims} && omprun -o stale -- ./app"));
    assert_eq!(project.cached().len(), 3);
}

#[test]
fn one_command_hands_runs_to_a_colleague() {
    for (command, handed) in [("store-symbols runs", "runs"), ("merge runs -o merged", "merged")] {
        let (project, colleague) = (Project::built(""), Project::new());
        project.run(&format!("omprun --repeat 2 -o runs -- ./app && ompanalyze {command} --with-source"));
        colleague.run(&format!("rm *.c && cp -r '{}' got", project.path(handed).display()));
        drop(project);
        assert!(colleague.run("ompanalyze source got/run-2 --function read_input").contains("the measured text"));
        let page = colleague.page("got/run-1");
        assert!(page.contains("the measured text") && page.contains("in_opened") && !page.contains("trade secret"));
        assert_eq!(colleague.json("diff got got")["comparison"]["new"]["runs"], 2);
        assert_eq!(colleague.run("grep -l 'trade secret' got/*/symbols/sources.json || true"), "");
    }
}
