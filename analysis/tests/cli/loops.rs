//! Loops as frames.

use serde_json::{Value, json};

use crate::run::{Desk, costs};
use crate::synthetic::{ROOT, Synthetic};

/// In the loop of `drive`: `read_mesh`, and the loop's own code. Before it: `read_mesh` again.
fn looping(rank: u64, in_loop: u64) -> Synthetic {
    let mut process = Synthetic::new(1, in_loop + 600);
    (process.process.rank, process.process.pid) = (rank + 1, 100 + rank);
    for (lines, time) in [(&[46, 75, 16][..], in_loop), (&[46, 75], 200), (&[46, 73, 16], 400)] {
        let leaf = process.main(lines);
        process.ran(0, leaf, time);
    }
    process.account(0, ROOT, in_loop + 600);
    process
}

fn names(view: &Value) -> Vec<&str> {
    view["rows"].as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect()
}

#[test]
fn people_see_loops_unless_they_opt_out_and_programs_if_they_opt_in() {
    let desk = Desk::with(&[looping(0, 1000)]);
    let with =
        [("drive;<loop> solver.c:74", 200), ("drive;<loop> solver.c:74;read_mesh", 1000), ("drive;read_mesh", 400)];
    assert_eq!(desk.folded("--loops"), costs(with));
    assert_eq!(desk.folded(""), costs([("drive", 200), ("drive;read_mesh", 1400)]));
    for command in ["tree", "flat", "callers", "report"] {
        assert!(desk.text(command).contains("<loop> solver.c:74"), "{command}");
        assert!(!desk.text(&format!("{command} --no-loops")).contains("<loop>"), "{command}");
        assert!(!desk.json(command).to_string().contains("<loop>"), "{command}");
    }
    assert!(names(&desk.json("tree --loops")).contains(&"<loop> solver.c:74"));
    let source = desk.json("source --function drive --loops");
    let head = source["rows"].as_array().unwrap().iter().find(|row| row["line"] == 74).unwrap();
    assert_eq!(head["loop_inclusive"], 1.2);
}

#[test]
fn the_list_of_loops_and_the_ranks_spread_survive_a_merge() {
    let desk = Desk::with(&[looping(0, 1000), looping(1, 2000)]);
    let merged = desk.path("merged");
    desk.text(&format!("merge -o {}", merged.display()));
    let of_merged = |arguments: &[&str]| -> Value {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_ompanalyze"));
        let output = command.args(arguments).arg(&merged).args(["--format", "json"]).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap()
    };
    let [row] = &desk.json("loops")["rows"].as_array().unwrap().clone()[..] else { panic!() };
    let fields =
        ["function", "line", "end_line", "depth", "inclusive", "exclusive", "vector_share"].map(|field| &row[field]);
    assert_eq!(json!(fields), json!(["drive", 74, 75, 0, 3.4, 0.4, null]));
    assert_eq!(of_merged(&["loops"])["rows"][0], *row);
    assert_eq!(of_merged(&["loops", "--rank", "1"])["rows"][0]["inclusive"], 2.2);
    for (option, most) in [("--no-loops", 2.4), ("--loops", 2.0)] {
        let tree = of_merged(&["tree", option]);
        let costliest = tree["rows"].as_array().unwrap().iter().find(|row| row["name"] == "read_mesh").unwrap();
        assert_eq!(costliest["rank_spread"]["most"], most, "{option}");
    }
}
