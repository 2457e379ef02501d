//! How each row differs between the ranks.

use serde_json::Value;

use crate::run::{Desk, assert_near};
use crate::synthetic::{ROOT, Synthetic};

/// `main` calls `kernel` from two lines, which take these times.
fn job(times: &[[u64; 2]]) -> Desk {
    let process = |(rank, times): (u64, &[u64; 2])| {
        let mut process = Synthetic::new(1, times.iter().sum());
        process.process.rank = rank;
        for (line, &time) in [46, 48].into_iter().zip(times).filter(|(_, time)| **time > 0) {
            let node = process.main(&[line, 11]);
            process.ran(0, node, time);
        }
        let rare = process.main(&[45, 16]);
        process.ran(0, rare, if rank == 2 { 600 } else { 0 });
        process.account(0, ROOT, times.iter().sum::<u64>() + if rank == 2 { 600 } else { 0 });
        process
    };
    Desk::with(&(1..).zip(times).map(process).collect::<Vec<_>>())
}

fn spread(desk: &Desk, view: &str, name: &str) -> Value {
    desk.json(view)["rows"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()["rank_spread"].clone()
}

#[test]
fn a_row_has_the_least_and_the_most_of_its_whole_cost() {
    let desk = job(&[[3000, 0], [1000, 1000], [2000, 2000]]);
    for view in ["flat", "tree"] {
        let kernel = spread(&desk, view, "kernel");
        for (field, value) in [("least", 2.0), ("least_rank", 1.0), ("mean", 3.0), ("most", 4.0), ("most_rank", 2.0)] {
            assert_near(&kernel[field], value);
        }
        assert_near(&kernel["deviation"], (2.0_f64 / 3.0).sqrt());
        let rare = spread(&desk, view, "read_mesh");
        assert_eq!([&rare["least"], &rare["least_rank"], &rare["most_rank"]], [&0.0.into(), &Value::Null, &1.into()]);
        assert_near(&rare["mean"], 0.2);
    }
    assert_near(&spread(&desk, "tree", "main")["least"], 2.6);
    assert_near(&spread(&desk, "tree --rank 0-1", "main")["most"], 3.0);
    assert_near(&spread(&desk, "flat -m samples", "kernel")["most"], 1000.0);
    assert_near(&desk.json("report")["hot_spots"]["rows"][0]["rank_spread"]["most"], 4.0);
    for view in ["tree --rank 1", "tree --focus kernel", "callers"] {
        assert!(spread(&desk, view, "kernel").is_null(), "{view}");
    }
}
