//! The bundled example has the faults that the tutorial describes, and the tutorial's edits fix them.

use std::fs;
use std::path::Path;

use omprun_tests::{Job, Measurement, Source, Toolchain, ompanalyze, repository, scratch};

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// Builds it in place, as the tutorial does.
fn profile(source: &str, folder: &Path) -> Measurement {
    let [path, program] = ["particles.c", "particles"].map(|name| folder.join(name));
    fs::write(&path, source).unwrap();
    fs::copy(Source::new(path).build(Toolchain::Gcc).path, &program).unwrap();
    Job::new(program).with_cache(folder).env("OMP_WAIT_POLICY", "passive").profile()
}

/// Applies each of the tutorial's `diff` blocks.
fn fixed(mut source: String, tutorial: &str) -> String {
    for block in tutorial.split("```diff\n").skip(1) {
        let lines = || block.lines().take_while(|line| *line != "```");
        let side = |without| lines().filter(|line| !line.starts_with(without)).map(|line| &line[1..]).collect();
        let (before, after): (Vec<_>, Vec<_>) = (side('+'), side('-'));
        assert_eq!(source.matches(&before.join("\n")).count(), 1, "{before:?}");
        source = source.replace(&before.join("\n"), &after.join("\n"));
    }
    source
}

#[test]
fn the_tutorial_fits_the_example() {
    let (source, tutorial) = (read("examples/particles.c"), read("docs/tutorial.md"));
    let place = scratch();
    let [slow, fixed] = [&source, &fixed(source.clone(), &tutorial)].map(|source| profile(source, place.path()));
    let analyze =
        |command: &str| Job::new(ompanalyze()).arg(command).args(&["--format", "json"]).with_cache(place.path());
    let json = |job: Job| serde_json::from_str::<serde_json::Value>(&job.bare().stdout).unwrap();
    let result = slow.outcome.stdout.lines().next().unwrap();
    assert!(tutorial.contains(result) && fixed.outcome.stdout.starts_with(result), "{result}\n{:?}", fixed.outcome);

    // On a busy machine the threads may rarely run at the same time, which hides the other two faults.
    let serial_line = |measurement: &Measurement| {
        let report = json(analyze("report").arg(measurement.folder()));
        let mut findings = report["findings"].as_array().unwrap().iter();
        findings.find(|finding| finding["kind"] == "serial").map(|finding| finding["line"].to_string())
    };
    let line = serial_line(&slow).expect("a serial finding");
    assert!(tutorial.contains(&format!("serial at particles.c:{line} ")), "line {line}");
    assert_eq!(serial_line(&fixed), None);
    let diff = json(analyze("diff").arg(slow.folder()).arg(fixed.folder()));
    let halo = diff["comparison"]["functions"].as_array().unwrap().iter().find(|it| it["function"] == "halo_mass");
    assert!(
        tutorial.contains("$ ompanalyze diff slow fixed") && halo.unwrap()["causes"]["serial"].as_f64() < Some(-0.1)
    );
    for (kind, pragma) in [("contention", "omp critical"), ("imbalance", "omp parallel for reduction")] {
        let line = 1 + source.lines().position(|line| line.contains(pragma)).unwrap();
        assert!(tutorial.contains(&format!("{kind} at particles.c:{line} ")), "{kind} is at line {line}");
    }
}
