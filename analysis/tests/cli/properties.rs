//! What must hold for any measurement. The seed is fixed, so a failure repeats.

use omprun_cct::views::{Limits, View};
use omprun_cct::{Folder, Measurement, Metric, Options, Part, Selection};
use omprun_diagnose::{Scaling, Summary, device_rows, gpu_rows};
use omprun_format::record::{
    Barrier, DeviceLoad, DeviceWork, IntervalSamples, Loop, MutexBlame, Record, Region, SameBarrier, Samples, Thread,
    TimedSample,
};
use omprun_format::vocabulary::{Ending, NodeKind, Role};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::program::SOLVER;
use crate::run::Desk;
use crate::synthetic::{IDLE, MS, PROGRAM, ROOT, Synthetic};
use crate::whole_run::command;

/// A process, with the sums of its accounts and of its CPU time.
#[derive(Clone, Debug)]
struct Known(Synthetic, u64, u64);

/// Each step adds a node below an earlier one, and costs on it. Every account is open on every thread.
fn process() -> impl Strategy<Value = Known> {
    let step = (any::<prop::sample::Index>(), 0..24_usize, 0..3_u64, 0..200_u64, 0..200_u64);
    (vec(step, 1..40), any::<bool>()).prop_map(|(steps, finished)| {
        let mut it = Synthetic::new(3, 0);
        it.process.ending = if finished { Ending::Exit } else { Ending::Unfinished } as u64;
        let (region, mut wall, mut cpu) = (it.solve(), 0, 0);
        it.instances(region, 1, 1, 3);
        let (mut nodes, mut accounts) = (vec![ROOT, IDLE, region], vec![(ROOT, 50), (IDLE, 50), (region, 50)]);
        for (parent, choice, thread, ran, time) in steps {
            let parent = *parent.get(&nodes);
            let node = match NodeKind::ALL.get(choice).filter(|kind| !kind.is_root()) {
                Some(&kind) if kind.is_construct() => {
                    it.construct(parent, kind, ["solve", "walk", "spawn"][thread as usize])
                }
                Some(&kind) => it.node(parent, kind, thread + 1, 1),
                None => it.frame(parent, PROGRAM, SOLVER.line([8, 11, 22, 36, 61, 75][choice % 6])),
            };
            if matches!(choice + 1, 7..=13 | 16 | 18) {
                accounts.push((node, time));
            }
            it.sampled(Samples {
                thread,
                node,
                cpu_ns: ran * MS,
                asleep_ns: time % 3 * MS,
                idle_ns: time * MS,
                count: 0,
            });
            it.add(MutexBlame { thread, node, time }, MutexBlame::to_words);
            nodes.push(node);
            cpu += ran;
        }
        for (thread, (node, time)) in (0..3).flat_map(|thread| accounts.iter().map(move |account| (thread, *account))) {
            it.account(thread, node, time * (thread + 1));
            wall += time * (thread + 1);
        }
        Known(it, wall, cpu)
    })
}

fn load(desk: &Desk, options: &Options) -> Measurement {
    omprun_cct::load(&Folder::open(&desk.path("m")).unwrap(), options, |_| ()).unwrap()
}

fn desk(known: &[Known]) -> Desk {
    Desk::with(&known.iter().map(|known| known.0.clone()).collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn totals_are_conserved(known in vec(process(), 1..4), runtime_frames: bool) {
        let measurement = load(&desk(&known), &Options { runtime_frames, ..Options::default() });
        let total = |metric| measurement.tree.total(metric);
        prop_assert_eq!(total(Metric::Time), known.iter().map(|it| it.1 * MS).sum::<u64>() as f64);
        prop_assert_eq!(total(Metric::Cpu), known.iter().map(|it| it.2 * MS).sum::<u64>() as f64);
        let Summary { thread_time_s: time, efficiency, .. } = Summary::of(&measurement);
        let product = efficiency.serialization.unwrap() * efficiency.load_balance.unwrap() * efficiency.scheduling.unwrap();
        for (left, right) in [
            (Part::ALL.map(|part| time.part(part)).iter().sum(), time.total()),
            (total(Metric::Time) / 1e9, time.total()),
            (total(Metric::MutexBlame) / 1e9, time.part(Part::MutexWait)),
            (total(Metric::IdleBlame) / 1e9, time.part(Part::SerialIdle) + time.0.team_wait() / 1e9),
            (product, efficiency.parallel.unwrap()),
        ] {
            prop_assert!((left - right).abs() < 1e-6, "{left} is not {right}");
        }
    }

    /// Whatever the processes' order in time, their CPUs and their threads' roles.
    #[test]
    fn people_are_shown_one_total(
        known in vec((process(), 0..4000_u64, 1..8_u64, any::<bool>()), 1..4),
        commands in vec((0..4000_u64, 1..2000_u64, 0..=100_u64), 0..4),
    ) {
        let with_openmp = known.into_iter().map(|(Known(mut it, ..), start, cpus, has_other)| {
            (it.process.start_unix_ns, it.process.end) = (it.process.start_unix_ns + start * MS, 1000 * MS);
            it.allowed_cpus.fill(cpus);
            if has_other {
                it.threads.push(Thread { index: 3, role: Role::Other as u64, ..it.threads[0] });
                it.allowed_cpus.push(cpus);
                let root = it.node(0, NodeKind::ThreadRoot, 0, 0);
                it.account(3, root, 1000 + start);
            }
            it
        });
        let others = commands.iter().map(|&(start, elapsed, busy)| command("awk\0", start, elapsed, elapsed * busy / 100));
        let mut measurement = load(&Desk::with(&Vec::from_iter(with_openmp.chain(others))), &Options::default());
        let (summary, all) = (Summary::of(&measurement), measurement.tree.total(Metric::Time) / 1e9);
        measurement.leave_out_set_aside();
        prop_assert_eq!(&Summary::of(&measurement), &summary);
        let (shown, time) = (measurement.tree.total(Metric::Time) / 1e9, summary.thread_time_s);
        for (left, right) in [
            (shown, summary.all_thread_time_s()),
            (all, shown + summary.set_aside.off_cpu_s + summary.set_aside.idle_s),
            (measurement.tree.total(Metric::IdleBlame) / 1e9, time.part(Part::SerialIdle) + time.0.team_wait() / 1e9),
        ] {
            prop_assert!((left - right).abs() < 1e-6, "{left} is not {right}");
        }
        prop_assert!(summary.findings.iter().all(|finding| (0.0..=summary.elapsed_s).contains(&finding.gain_s)));
    }

    /// The rules for what a report says: its figures follow from each other, and do not depend on how it is shown.
    #[test]
    fn a_report_agrees_with_itself(known in vec(process(), 1..3)) {
        let desk = desk(&known);
        let (looped, plain) = (load(&desk, &Options { loops: true, ..Options::default() }), load(&desk, &Options::default()));
        let summary = Summary::of(&looped);
        prop_assert_eq!(summary.thread_time_s, Summary::of(&plain).thread_time_s);
        prop_assert!((plain.tree.total(Metric::Time) / 1e9 - summary.all_thread_time_s()).abs() < 1e-6);
        prop_assert!(Metric::STANDARD.iter().all(|&metric| looped.tree.total(metric) == plain.tree.total(metric)));
        for row in omprun_diagnose::constructs(&looped) {
            prop_assert!(row.elapsed_s.max(row.potential_gain_s) <= summary.elapsed_s + 1e-9, "{row:?}");
            prop_assert!(row.team_size.is_none_or(|size| size.fract() == 0.0), "{row:?}");
        }
        prop_assert!(summary.findings.is_sorted_by(|above, below| above.rank(below).is_le()));
        for finding in &summary.findings {
            prop_assert!(finding.similar > 0 || finding.gain_s <= summary.elapsed_s + 1e-9, "{finding:?}");
            prop_assert!(finding.message.contains(&finding.remedy) && finding.message.contains("at most") == finding.is_ceiling);
            prop_assert!(finding.site.file.is_empty() || finding.site.file == "/src/solver.c", "{finding:?}");
        }
    }

    #[test]
    fn all_views_and_all_threads_agree(known in vec(process(), 1..3)) {
        let desk = desk(&known);
        let measurement = load(&desk, &Options::default());
        for metric in Metric::STANDARD {
            let (view, total) = (View::new(&measurement.tree, metric), measurement.tree.total(metric));
            let (down, up, flat) = (view.top_down(Limits::NONE), view.bottom_up(Limits::NONE), view.flat());
            for rows in [&down, &up] {
                prop_assert_eq!(rows.iter().filter(|row| row.depth == 0).map(|row| row.inclusive).sum::<f64>(), total);
            }
            for rows in [&down, &up, &flat] {
                prop_assert_eq!(rows.iter().map(|row| row.exclusive).sum::<f64>(), total);
                prop_assert!(rows.iter().all(|row| row.exclusive <= row.inclusive && row.inclusive <= total));
            }
        }
        let of_thread = |thread| {
            let selection = Selection { ranks: Vec::new(), threads: vec![thread..=thread] };
            load(&desk, &Options { selection, ..Options::default() }).tree.total(Metric::Time)
        };
        prop_assert_eq!((0..3).map(of_thread).sum::<f64>(), measurement.tree.total(Metric::Time));
    }

    #[test]
    fn the_order_of_merging_is_of_no_account(
        (known, shuffled) in vec(process(), 2..12).prop_flat_map(|it| (Just(it.clone()), Just(it).prop_shuffle()))
    ) {
        let [one, other] = [known, shuffled].map(|known| load(&desk(&known), &Options::default()));
        for metric in Metric::STANDARD {
            let [one, other] = [&one, &other].map(|it| View::new(&it.tree, metric).top_down(Limits::NONE));
            prop_assert_eq!(one, other);
        }
        prop_assert_eq!(Summary::of(&one), Summary::of(&other));
        prop_assert_eq!(one.warnings(), other.warnings());
    }

    /// Records that contradict each other, and name nodes of the wrong kind, give finite figures and no panic.
    #[test]
    fn nonsense_is_survived(
        Known(mut it, ..) in process(),
        records in vec((0..3_u64, 1..48_u64, vec(prop_oneof![0..3_u64, Just(1 << 56), 0..1_u64 << 40], 10)), 0..30),
        peak_workers in prop_oneof![0..4_u64, Just(u64::MAX)],
    ) {
        (it.process.peak_workers, it.threads[2].role, it.threads[1].cpu_ns) = (peak_workers, Role::Other as u64, 0);
        for (thread, node, values) in records {
            let words = [&[thread, node][..], &values].concat();
            match values[9] % 9 {
                0 => it.add(Region::from_words(&words), Region::to_words),
                1 => it.add(Barrier { worksharing: values[0] % 48, ..Barrier::from_words(&words) }, Barrier::to_words),
                2 => it.add(Loop::from_words(&words), Loop::to_words),
                3 => it.add(DeviceWork::from_words(&words), DeviceWork::to_words),
                4 => it.add(TimedSample::from_words(&words), TimedSample::to_words),
                5 => _ = it.records.record(<DeviceLoad>::KIND, [&[2][..], &values].concat()),
                6 => it.add(IntervalSamples { barrier: values[0] % 48, ..IntervalSamples::from_words(&words) }, IntervalSamples::to_words),
                7 => it.add(SameBarrier { thread, node, other: values[0] % 48 }, SameBarrier::to_words),
                _ => it.add(Samples::from_words(&words), Samples::to_words),
            }
        }
        let measurement = load(&Desk::with(&[it]), &Options::default());
        let text = format!(
            "{:?}",
            (gpu_rows(&measurement), device_rows(&measurement), Summary::of(&measurement), omprun_diagnose::constructs(&measurement), Scaling::of(&[vec![&measurement], vec![&measurement; 2]]))
        );
        prop_assert!(!text.contains("NaN") && !text.contains(": inf"), "{text}");
    }
}
