//! Each way to install. The tools are built without optimization.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use omprun_format::read::{self, Profile};
use omprun_tests::{Job, Source, Toolchain, repository, runtimes, scratch};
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

/// Profiles the bundled example with a new home, and neither Rust nor the build in `PATH`. `loader` comes before each tool.
fn assert_profiles(prefix: &Path, compiler: &str, loader: &[&str]) -> Profile {
    let example = Source::new(repository().join("examples/particles.c")).compiled_by(compiler);
    let (home, program) = (scratch(), example.build(Toolchain::Gcc));
    let tool = |name: &str| {
        let job = Job::new(prefix.join("bin").join(name)).env("PATH", "/usr/bin:/bin").env("HOME", home.path());
        job.env("XDG_CACHE_HOME", home.path()).env("OMP_WAIT_POLICY", "passive").under(loader)
    };
    let folder = home.path().join("run");
    let measured = tool("omprun").arg("-o").arg(&folder).arg(&program.path).bare();
    assert!(measured.status.success(), "{measured:#?}");
    let report = tool("ompanalyze").arg(&folder).args(&["--format", "json"]).bare();
    let report: Value = serde_json::from_str(&report.stdout).unwrap_or_else(|_| panic!("{report:#?}"));
    let mut findings = report["findings"].as_array().into_iter().flatten();
    assert!(findings.any(|it| it["kind"] == "serial" && it["file"].to_string().contains("particles.c")), "{report:#}");
    assert_eq!((&report["complete"], &report["threads"]), (&true.into(), &2.into()));
    read::from_file(&fs::read_dir(folder).unwrap().next().unwrap().unwrap().path()).unwrap()
}

fn assert_has_its_documents(prefix: &Path) {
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
}

fn the_tarball_works_on_glibc_2_28(prefix: &Path) {
    let oldest = runtimes("oldest").display().to_string();
    let libraries = format!("{oldest}/x86_64-conda-linux-gnu/sysroot/lib64");
    let loader = [&format!("{libraries}/ld-2.28.so"), "--inhibit-cache", "--library-path", &libraries];
    let profile = assert_profiles(prefix, &format!("{oldest}/compilers/gcc"), &loader);
    assert!(profile.modules.iter().any(|module| module.path.starts_with(&libraries)), "{:?}", profile.modules);
}

fn the_module_file_finds_the_tools(prefix: &Path) {
    let (modules, example) = (scratch(), fs::read_to_string(prefix.join("share/doc/omprun/modulefile")).unwrap());
    fs::create_dir(modules.path().join("omprun")).unwrap();
    let filled_in = example.replace("/opt/omprun/0.1.0", &format!("{{{}}}", prefix.display()));
    fs::write(modules.path().join("omprun/0.1.0"), filled_in).unwrap();
    let script = "source /usr/share/lmod/lmod/init/bash; module load omprun; type -P omprun; echo $CPATH; \
                  module unload omprun; ! type -P omprun";
    let mut shell = Command::new("bash");
    shell.args(["-c", script]).env_clear().env("PATH", "/usr/bin:/bin");
    let (found, _) = run(shell.env("HOME", modules.path()).env("MODULEPATH", modules.path()));
    assert_eq!(found, format!("{0}/bin/omprun\n{0}/include\n", prefix.display()));
}

fn the_wheel_works_in_a_new_environment(wheel: &Path) {
    let environment = scratch();
    run(Command::new("python3").args(["-m", "venv"]).arg(environment.path()));
    run(Command::new(environment.path().join("bin/pip")).args(["install", "--no-index"]).arg(wheel));
    for tool in ["bin/omprun", "bin/ompanalyze"] {
        assert!(fs::read(environment.path().join(tool)).unwrap().starts_with(b"\x7fELF"), "{tool} is a wrapper");
    }
    assert_has_its_documents(environment.path());
    assert_profiles(environment.path(), "gcc", &[]);
}

#[test]
#[ignore = "slow"]
fn the_packages_work_outside_the_checkout() {
    let place = scratch();
    let mut package = Command::new(repository().join("scripts/package"));
    let (tarball, notes) = run(package.current_dir(&place).arg("out put").env("PROFILE", "dev"));
    assert!(notes.contains("It needs glibc 2.28 "), "{notes}");
    let prefix = place.path().join("some where else");
    fs::create_dir(&prefix).unwrap();
    run(Command::new("tar").args(["--strip-components=1", "-xf", tarball.trim_end(), "-C"]).arg(&prefix));
    assert_has_its_documents(&prefix);
    assert_profiles(&prefix, "gcc", &[]);
    the_tarball_works_on_glibc_2_28(&prefix);
    the_module_file_finds_the_tools(&prefix);
    let wheel =
        format!("out put/omprun-{}-py3-none-manylinux_2_28_{}.whl", env!("CARGO_PKG_VERSION"), env::consts::ARCH);
    the_wheel_works_in_a_new_environment(&place.path().join(wheel));
}

#[test]
fn the_script_names_what_is_wrong_with_its_arguments() {
    for (arguments, cause) in [
        (&["--target", "riscv64"][..], "cannot build for 'riscv64': give --target x86_64 or --target aarch64"),
        (&["--target"], "cannot build for ''"),
        (&["--wheel"], "unknown option --wheel"),
        (&["one", "two"], "more than one folder"),
    ] {
        let outcome = Job::new(repository().join("scripts/package")).args(arguments).bare();
        assert!(
            !outcome.status.success() && outcome.stdout.is_empty() && outcome.stderr.contains(cause),
            "{outcome:#?}"
        );
    }
}

fn is_ours(built: &fs::DirEntry) -> bool {
    ["omprun", "ompanalyze"].iter().any(|name| built.file_name().to_string_lossy().contains(name))
}

/// Copies other people's crates, as the tests have built them. Cargo would take our own for the checkout's.
fn reuse_dependencies(from: &Path, into: &Path) {
    for part in [".fingerprint", "build", "deps"] {
        let is_test_program = |entry: &fs::DirEntry| part == "deps" && entry.path().extension().is_none();
        let entries = fs::read_dir(from.join(part)).unwrap().flatten();
        let entries = entries.filter(|entry| !is_test_program(entry) && !is_ours(entry));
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
    assert_profiles(prefix, "gcc", &[]);
}

#[test]
#[ignore = "slow"]
fn cargo_install_gives_tools_that_work() {
    let executable = env::current_exe().unwrap();
    let built = executable.ancestors().nth(2).expect("the test runs from TARGET/PROFILE/deps");
    let (target, prefix) = (built.with_file_name("package-test"), scratch());
    if !target.exists() {
        reuse_dependencies(built, &target.join("debug"));
    }
    // Cargo takes what it has built from an earlier commit for up to date.
    for fingerprint in fs::read_dir(target.join("debug/.fingerprint")).unwrap().flatten().filter(is_ours) {
        fs::remove_dir_all(fingerprint.path()).unwrap();
    }
    cargo_installs_from_git(&target, prefix.path());
}
