//! Where `omprun` puts the measurement and its own library.

mod launch_support;

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use launch_support::*;
use omprun_tests::{Job, scratch};

#[test]
fn each_run_gets_a_new_folder_and_names_it() {
    let here = scratch();
    let notes = [(); 3].map(|()| succeeds(within(&here, omprun_with(&["true"]))).stderr);
    let folders = entries(&here);
    assert_eq!(folders.len(), 3);
    for folder in folders {
        let name = folder.file_name().unwrap().to_str().unwrap();
        assert!(name.starts_with("omprun-true-2"), "{name}");
        assert!(notes.contains(&format!("omprun: measuring; afterwards run: ompanalyze {name}\n")), "{notes:?}");
        assert_eq!(entries(&folder).len(), 1);
    }
}

#[test]
fn a_folder_is_named_after_the_local_time() {
    // The second zone is 14 hours ahead.
    for zone in ["UTC0", "XXX-14"] {
        let here = scratch();
        let now = || succeeds(Job::new("date").arg("+omprun-true-%Y%m%d-%H%M%S").env("TZ", zone)).stdout;
        let before = now();
        succeeds(within(&here, omprun_with(&["true"]).env("TZ", zone)));
        let (after, folders) = (now(), entries(&here));
        let name = folders[0].file_name().unwrap().to_str().unwrap();
        assert!((before.trim()..=after.trim()).contains(&name), "{name} is not between {before} and {after}");
    }
}

#[test]
fn the_command_in_the_note_can_be_pasted() {
    let here = scratch();
    let note = succeeds(within(&here, omprun_with(&["--output=-lös $ung/it's", "true"]))).stderr;
    let folder = note.split_once("ompanalyze ").unwrap().1;
    let listing = succeeds(within(&here, Job::new("sh").args(&["-c", &format!("ls {folder}")]))).stdout;
    assert!(listing.ends_with(".omprun\n"), "{listing}");
}

#[test]
fn an_earlier_run_is_neither_joined_nor_destroyed() {
    let folder = scratch();
    fs::write(folder.path().join("notes.txt"), "other files are no obstacle").unwrap();
    let job = omprun_with(&["-o", text(folder.path()), "echo", "ran"]);
    succeeds(job.clone());
    let contents = || entries(&folder).into_iter().map(|path| (fs::read(&path).unwrap(), path)).collect::<Vec<_>>();
    let before = contents();
    assert_refused(&job.bare(), 125, &["already holds a measurement", "another folder"]);
    assert!(before.len() == 2 && before == contents());
}

#[test]
fn an_unwritable_folder_is_refused_before_the_start() {
    // Permissions would not stop root.
    for folder in ["/proc", "/proc/new", "/dev/null", "/dev/null/below"] {
        assert_refused(&omprun_with(&["-o", folder, "echo", "ran"]).bare(), 125, &["cannot write to the folder", "-o"]);
    }
    assert_refused(&within("/proc", omprun_with(&["echo", "ran"])).bare(), 125, &["cannot write to the folder"]);
}

/// The library that a program has mapped, when these are the user's folders.
fn mapped_library(cache: &Path, temporary: &Path) -> PathBuf {
    let job = Job::new("cat").arg("/proc/self/maps").env("XDG_CACHE_HOME", cache).env("TMPDIR", temporary);
    let measurement = job.env("HOME", "/proc/no-home").env("XDG_RUNTIME_DIR", "").profile();
    assert_eq!(measurement.outcome.stderr, "");
    let line = measurement.outcome.stdout.lines().find(|line| line.contains("/libomprun-")).expect("it is mapped");
    line[line.find('/').unwrap()..].into()
}

#[test]
fn the_library_avoids_folders_that_are_unusable_or_not_private() {
    let (root, temporary) = (scratch(), scratch());
    let made = |name: &str, mode| {
        let path = root.path().join(name);
        fs::create_dir_all(&path).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        path
    };
    let sound = made("sound", 0o700);
    assert!(mapped_library(&sound, temporary.path()).starts_with(&sound));

    made("open-inside", 0o700);
    made("open-inside/omprun", 0o777);
    symlink(sound.join("omprun"), made("linked", 0o700).join("omprun")).unwrap();
    let unusable = [made("a space", 0o700), made("a:colon", 0o700), made("$LIB", 0o700), made("open", 0o777)];
    let others = [root.path().join("open-inside"), root.path().join("linked"), "/proc/read-only".into()];
    for cache in unusable.iter().chain(&others) {
        assert!(mapped_library(cache, temporary.path()).starts_with(&temporary), "{}", cache.display());
    }
}

#[test]
fn a_damaged_library_is_replaced() {
    let cache = scratch();
    let library = mapped_library(cache.path(), cache.path());
    let sound = fs::read(&library).unwrap();
    for damaged in [Vec::new(), vec![0; sound.len()]] {
        fs::write(&library, damaged).unwrap();
        assert_eq!(mapped_library(cache.path(), cache.path()), library);
        assert!(fs::read(&library).unwrap() == sound);
    }
}

#[test]
fn ranks_that_race_to_unpack_share_one_library() {
    let cache = scratch();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert!(mapped_library(cache.path(), "/proc".as_ref()).starts_with(&cache)));
        }
    });
    assert_eq!(entries(cache.path().join("omprun")).len(), 1);
}
