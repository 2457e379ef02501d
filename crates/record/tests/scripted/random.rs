//! Threads take legal steps in a seeded random order, beside a plain tally of what each one is doing.

use fastrand::Rng;
use omprun_format::read::Profile;
use omprun_format::state::ThreadState;
use omprun_format::vocabulary::{Loss, NodeKind, TargetKind};
use omprun_record::Team;
use omprun_record::store::tree::Node;

use crate::script::{Run, START, Thread, by_path, life};
use crate::timeline::{AMPLE, assert_events_match_accounts};

const STEPS: usize = 300;
const FUNCTIONS: [&str; 3] = ["f", "g", "h"];

/// What a thread is inside. A team is known by its position.
#[derive(Clone, Copy, PartialEq)]
enum Inside {
    Fork { team: usize, index: usize },
    Region { team: usize, barriers_passed: usize },
    Barrier { team: usize, number: usize },
    ClosingBarrier { team: usize },
    Task { name: usize },
    TaskWait,
    LockWait,
    Target,
}

struct Instance {
    team: &'static Team,
    members: Vec<usize>,
    /// At each of its inner barriers.
    arrivals: Vec<usize>,
}

struct Player {
    thread: Thread,
    inside: Vec<Inside>,
    /// `None` once it has ended.
    born: Option<u64>,
    earlier_lives: u64,
    tally: [u64; ThreadState::ALL.len()],
}

struct Game {
    run: Run,
    rng: Rng,
    players: Vec<Player>,
    teams: Vec<Instance>,
    tasks: Vec<&'static Node>,
    /// The runtime leaves out some of its reports.
    is_careless: bool,
}

impl Game {
    fn new(seed: u64, is_careless: bool) -> Self {
        Self::in_run(Run::new(), seed, is_careless)
    }

    fn in_run(run: Run, seed: u64, is_careless: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let player =
            |thread| Player { thread, inside: Vec::new(), born: Some(0), earlier_lives: 0, tally: Default::default() };
        let players = run.threads(rng.usize(1..7)).into_iter().map(player).collect();
        Self { run, rng, players, teams: Vec::new(), tasks: Vec::new(), is_careless }
    }

    fn step(&mut self) {
        // Anything shorter would be no wait for a lock.
        let time = if self.rng.bool() { 0 } else { self.rng.u64(1000..9000) };
        self.run.at(self.run.time() + time);
        for (number, player) in self.players.iter_mut().enumerate().filter(|(_, player)| player.born.is_some()) {
            let state = match player.inside.last() {
                None if number > 0 => ThreadState::Idle,
                Some(Inside::Fork { .. }) => ThreadState::Forking,
                Some(Inside::Barrier { .. } | Inside::ClosingBarrier { .. }) => ThreadState::AtBarrier,
                Some(Inside::TaskWait) => ThreadState::AwaitingTasks,
                Some(Inside::LockWait) => ThreadState::AwaitingLock,
                _ => ThreadState::Working,
            };
            player.tally[state as usize] += time;
        }
        self.act();
    }

    fn act(&mut self) {
        let number = self.rng.usize(..self.players.len());
        match self.players[number].inside.last().copied() {
            None if number > 0 => self.idle(number),
            Some(top) if self.rng.bool() && self.leave(number, top) => {}
            Some(Inside::Fork { .. } | Inside::LockWait) => {}
            Some(Inside::Barrier { .. } | Inside::ClosingBarrier { .. } | Inside::TaskWait) => self.run_task(number),
            _ => self.work(number),
        }
    }

    fn idle(&mut self, number: usize) {
        let player = &mut self.players[number];
        match (player.born, self.rng.u8(..4)) {
            (None, _) => {
                player.thread.events.begin_life(false);
                player.born = Some(self.run.time());
            }
            (Some(born), 0) => {
                player.thread.events.end_life();
                (player.born, player.earlier_lives) = (None, player.earlier_lives + self.run.time() - born);
            }
            (_, 1) => player.thread.events.end_worker(),
            _ => player.thread.sample(1),
        }
    }

    fn run_task(&mut self, number: usize) {
        let player = &mut self.players[number];
        let name = player.inside.len() + 1;
        match self.tasks.pop() {
            Some(context) => {
                player.thread.begin_task(name, context);
                player.inside.push(Inside::Task { name });
            }
            None => player.thread.sample(1),
        }
    }

    fn work(&mut self, number: usize) {
        let function = FUNCTIONS[self.rng.usize(..FUNCTIONS.len())];
        let Player { thread, inside, .. } = &mut self.players[number];
        match self.rng.u8(..9) {
            0 | 1 => self.tasks.push(thread.create_task(function)),
            2 => self.run_task(number),
            3 => {
                thread.begin_task_wait();
                inside.push(Inside::TaskWait);
            }
            4 => {
                thread.begin_lock_wait(self.rng.u64(..2));
                inside.push(Inside::LockWait);
            }
            5 if !inside.contains(&Inside::Target) => {
                thread.events.begin_target(thread.caller(), TargetKind::Region, 0);
                inside.push(Inside::Target);
            }
            6 | 7 => self.fork(number, function),
            _ => {
                thread.call(function).sample(1);
                thread.back(1);
            }
        }
    }

    fn fork(&mut self, primary: usize, body: &str) {
        let is_free = |number: &usize| self.players[*number].inside.is_empty() && self.players[*number].born.is_some();
        let workers = (1..self.players.len()).filter(is_free).take(self.rng.usize(..self.players.len()));
        let members: Vec<_> = [primary].into_iter().chain(workers).collect();
        let team = self.players[primary].thread.fork(body, members.len());
        for (index, &member) in members.iter().enumerate() {
            self.players[member].inside.push(Inside::Fork { team: self.teams.len(), index });
        }
        self.teams.push(Instance { team, members, arrivals: vec![0; self.rng.usize(..3)] });
    }

    /// False if the thread may not leave yet.
    fn leave(&mut self, number: usize, top: Inside) -> bool {
        let is_told = !self.is_careless || self.rng.u8(..4) > 0;
        let all_at =
            |team: usize| self.teams[team].members.iter().all(|&it| self.players[it].inside.last() == Some(&top));
        let may_leave = match top {
            Inside::Barrier { team, number } => self.teams[team].arrivals[number] == self.teams[team].members.len(),
            Inside::ClosingBarrier { team } => self.teams[team].members[0] == number && all_at(team),
            _ => true,
        };
        if !may_leave {
            return false;
        }
        let Player { thread, inside, .. } = &mut self.players[number];
        inside.pop();
        match top {
            Inside::Fork { team, index } => {
                match index {
                    0 => thread.begin_primary(self.teams[team].members.len()),
                    _ => thread.begin_worker(self.teams[team].team, index),
                }
                inside.push(Inside::Region { team, barriers_passed: 0 });
            }
            Inside::Region { team, barriers_passed } if barriers_passed < self.teams[team].arrivals.len() => {
                thread.begin_barrier();
                self.teams[team].arrivals[barriers_passed] += 1;
                inside.push(Inside::Barrier { team, number: barriers_passed });
            }
            Inside::Region { team, .. } => {
                thread.end_body();
                inside.push(Inside::ClosingBarrier { team });
            }
            Inside::Barrier { team, number } => {
                is_told.then(|| thread.events.end_barrier());
                inside.push(Inside::Region { team, barriers_passed: number + 1 });
            }
            Inside::ClosingBarrier { team } => {
                thread.join(self.teams[team].team);
                self.teams[team].members[1..].iter().for_each(|&worker| self.players[worker].inside.clear());
            }
            Inside::Task { name } if is_told => thread.end_task(name, self.rng.bool()),
            Inside::Task { .. } => _ = thread.back(2),
            Inside::TaskWait if is_told => thread.events.end_task_wait(false),
            Inside::LockWait if is_told => thread.end_lock_wait(),
            Inside::Target if is_told => thread.events.end_target(),
            Inside::TaskWait | Inside::LockWait | Inside::Target => {}
        }
        true
    }

    /// A fork and a wait for a lock are recorded only when they are over.
    fn finish_unrecorded(&mut self) {
        for number in 0..self.players.len() {
            if let Some(&top @ (Inside::Fork { .. } | Inside::LockWait)) = self.players[number].inside.last() {
                self.leave(number, top);
            }
        }
    }

    #[track_caller]
    fn assert_lives(&self, profile: &Profile, seed: u64) {
        let end = profile.process.end - START;
        for (number, player) in self.players.iter().enumerate() {
            let expected = player.earlier_lives + player.born.map_or(0, |born| end - born);
            assert_eq!(life(profile, number), expected, "thread {number} with seed {seed}");
        }
    }
}

#[test]
fn any_legal_order_gives_each_state_its_time() {
    let mut seen = [0; ThreadState::ALL.len()];
    for seed in 0..300 {
        let mut game = Game::new(seed, false);
        (0..STEPS).for_each(|_| game.step());
        game.finish_unrecorded();
        let profile = game.run.exit();
        game.assert_lives(&profile, seed);
        // Here a thread may wait long for a lock that nobody was seen to take.
        assert!(matches!(profile.losses[..], [] | [(Loss::HolderUnknown, _)]), "{:?} with seed {seed}", profile.losses);
        for (number, player) in game.players.iter().enumerate() {
            let mut recorded = [0; ThreadState::ALL.len()];
            for account in profile.accounts.iter().filter(|account| account.thread == number as u64) {
                recorded[ThreadState::at(profile.nodes[account.node as usize].kind) as usize] += account.time;
            }
            assert_eq!(recorded, player.tally, "thread {number} with seed {seed}");
            seen.iter_mut().zip(recorded).for_each(|(sum, time)| *sum += time);
        }
    }
    let unseen = ThreadState::ALL.into_iter().filter(|&state| seen[state as usize] == 0);
    assert_eq!(Vec::from_iter(unseen), [ThreadState::AwaitingDevice]);
}

#[test]
fn accounts_add_up_to_each_life_when_reports_are_missing() {
    for seed in 1000..1200 {
        let mut game = Game::new(seed, true);
        (0..STEPS).for_each(|_| game.step());
        game.assert_lives(&game.run.exit(), seed);
    }
}

#[test]
fn accounts_add_up_to_each_life_after_a_kill_at_any_step() {
    for seed in 2000..2012 {
        let mut game = Game::new(seed, seed % 2 == 1);
        for _ in 0..STEPS {
            game.step();
            game.assert_lives(&game.run.killed(), seed);
        }
    }
}

#[test]
fn the_events_of_any_legal_order_match_the_accounts() {
    for seed in 3000..3150 {
        let mut game = Game::in_run(Run::tracing(AMPLE), seed, seed % 3 == 0);
        (0..STEPS).for_each(|_| game.step());
        let profile = game.run.exit();
        assert_events_match_accounts(&profile, seed);
        // Any other thread is a worker in the outermost instances, and the primary in those inside.
        for (thread, log) in (0..).zip(&profile.timeline.threads) {
            let is_region = |node: u32| profile.nodes[log.nodes[node as usize] as usize].kind == NodeKind::Parallel;
            let led = log.instances(0..u64::MAX).filter(|it| is_region(it.node) && (thread == 0 || it.depth > 0));
            let counted = profile.regions.iter().filter(|it| it.thread == thread).map(|it| it.instances);
            assert_eq!(led.filter(|it| it.is_complete).count() as u64, counted.sum(), "seed {seed}");
        }
    }
}

#[test]
fn the_events_match_the_accounts_after_a_kill_at_any_step() {
    for seed in 4000..4008 {
        let mut game = Game::in_run(Run::tracing(AMPLE), seed, seed % 2 == 1);
        for _ in 0..STEPS {
            game.step();
            assert_events_match_accounts(&game.run.killed(), seed);
        }
    }
}

#[test]
fn the_stays_match_the_accounts_whenever_the_run_is_paused() {
    for seed in 5000..5100 {
        let mut game = Game::in_run(Run::tracing(AMPLE), seed, false);
        for _ in 0..STEPS / 20 {
            (0..game.rng.usize(..20)).for_each(|_| game.step());
            game.run.pause();
            (0..game.rng.usize(..20)).for_each(|_| game.act());
        }
        let profile = game.run.exit();
        assert!(!profile.timeline.is_damaged, "seed {seed}");
        for (thread, log) in (0..).zip(&profile.timeline.threads) {
            let stays = log.stays(0..u64::MAX).map(|it| (log.nodes[it.node as usize].into(), it.end - it.start));
            let accounts = profile.accounts.iter().filter(|it| it.thread == thread).map(|it| (it.node, it.time));
            assert_eq!(by_path(&profile, stays), by_path(&profile, accounts), "seed {seed}");
        }
    }
}
