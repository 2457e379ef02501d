//! Both ways to install. The tools are built once, without optimization.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use omprun_tests::{Job, Source, Toolchain, repository, scratch};
use serde_json::Value;

/// Returns standard output and standard error.
fn run(command: &mut Command) -> (String, String) {
    // Build scripts that watch what cargo tells a test would run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "GIT_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?}\n{stdout}\n{stderr}");
    (stdout, stderr)
}

/// With a new home, and neither Rust nor the build in `PATH`.
fn assert_profiles(prefix: &Path) {
    let (home, program) = (scratch(), Source::new("gate/bodies.c").build(Toolchain::Gcc));
    let tool = |name: &str| {
        let job = Job::new(prefix.join("bin").join(name)).env("PATH", "/usr/bin:/bin").env("HOME", home.path());
        job.env("XDG_CACHE_HOME", home.path()).env("OMP_WAIT_POLICY", "passive")
    };
    let folder = home.path().join("run");
    let measured = tool("omprun").arg("-o").arg(&folder).arg(&program.path).bare();
    assert!(measured.status.success(), "{measured:#?}");
    let report = tool("ompanalyze").arg(&folder).args(&["--format", "json"]).bare();
    let report: Value = serde_json::from_str(&report.stdout).unwrap_or_else(|_| panic!("{report:#?}"));
    let forces = report["regions"].as_array().into_iter().flatten().find(|region| region["function"] == "forces");
    assert_eq!(forces.map(|region| &region["instances"]), Some(&40.into()), "{report:#}");
}

fn the_tarball_works_elsewhere(tools: &Path) {
    let place = scratch();
    let mut package = Command::new(repository().join("scripts/package"));
    let (tarball, notes) = run(package.arg(place.path()).env("OMPRUN_BUILT", tools));
    assert!(notes.contains("It needs glibc 2."), "{notes}");
    let prefix = place.path().join("some where else");
    fs::create_dir(&prefix).unwrap();
    run(Command::new("tar").args(["--strip-components=1", "-xf", tarball.trim_end(), "-C"]).arg(&prefix));
    for (file, text) in [
        ("share/man/man1/omprun.1", "repeat"),
        ("share/man/man1/ompanalyze-check.1", "baseline"),
        ("share/bash-completion/completions/ompanalyze.bash", "--baseline"),
        ("share/zsh/site-functions/_omprun", "--repeat"),
        ("share/fish/vendor_completions.d/ompanalyze.fish", "alternate"),
        ("include/omprun.h", "omprun_control"),
        ("share/doc/omprun/LICENSE-MIT", "Permission"),
    ] {
        assert!(fs::read_to_string(prefix.join(file)).is_ok_and(|content| content.contains(text)), "{file}");
    }
    assert_profiles(&prefix);
}

/// Copies other people's crates, as the tests have built them. Cargo would take our own for the checkout's.
fn reuse_dependencies(from: &Path, into: &Path) {
    for part in [".fingerprint", "build", "deps"] {
        let is_dependency = |name: &str| {
            let is_test_program = part == "deps" && !name.contains('.');
            !(is_test_program || name.contains("omprun") || name.contains("ompanalyze"))
        };
        let entries = fs::read_dir(from.join(part)).unwrap().flatten();
        let entries = entries.filter(|entry| is_dependency(&entry.file_name().to_string_lossy()));
        fs::create_dir_all(into.join(part)).unwrap();
        run(Command::new("cp").arg("--archive").args(entries.map(|entry| entry.path())).arg(into.join(part)));
    }
}

/// Commits the working tree as it is to a new repository, so that the test is of today's code.
fn cargo_installs_from_git(target: &Path, prefix: &Path) {
    let origin = target.join("package-test.git");
    let _ = fs::remove_dir_all(&origin);
    run(Command::new("git").args(["init", "--quiet", "--bare"]).arg(&origin));
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(repository()).arg("--git-dir").arg(&origin).args(["--work-tree", "."]);
        run(git.args(["-c", "user.name=test", "-c", "user.email=test@localhost"]).args(arguments))
    };
    git(&["add", "--all"]);
    git(&["commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", "The working tree"]);

    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["install", "--locked", "--debug", "--git", &format!("file://{}", origin.display())]);
    run(cargo.arg("--target-dir").arg(target).arg("--root").arg(prefix).args(["omprun", "ompanalyze"]));
    assert_profiles(prefix);
}

#[test]
#[ignore = "slow"]
fn both_ways_to_install_give_tools_that_work() {
    let executable = env::current_exe().unwrap();
    let built = executable.ancestors().nth(2).expect("the test runs from TARGET/PROFILE/deps");
    let (target, prefix) = (built.with_file_name("package-test"), scratch());
    if !target.exists() {
        reuse_dependencies(built, &target.join("debug"));
    }
    cargo_installs_from_git(&target, prefix.path());
    the_tarball_works_elsewhere(&prefix.path().join("bin"));
}
