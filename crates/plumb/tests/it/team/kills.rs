//! SIGKILL at random moments. `PLUMB_TEST_KILLS` sets how many runs to kill on each backend.

use std::{collections::BTreeMap, time::Instant};

use plumb_testkit::Server;
use serde_json::{Value, json};

use super::{Team, commands};

const CHAINS: usize = 3;
const LINKS: usize = 5;
const UP: &str = "up --yes --skip-preview";
const DESTROY: &str = "destroy --yes --skip-preview";

#[test]
fn a_run_on_disk_can_be_killed_at_any_moment() {
    survives_kills(None);
}

#[test]
fn a_run_on_s3_can_be_killed_at_any_moment() {
    Server::s3().into_iter().for_each(|server| survives_kills(Some(server)));
}

#[test]
fn a_run_on_postgres_can_be_killed_at_any_moment() {
    Server::postgres().into_iter().for_each(|server| survives_kills(Some(server)));
}

/// Chains of commands, `c0l0`, `c0l1` and so on, that log when they start. A new generation updates them all.
fn program(generation: usize) -> String {
    let links = (0..CHAINS).flat_map(|chain| (0..LINKS).map(move |link| (chain, link)));
    commands(links.map(|(chain, link)| {
        let name = format!("c{chain}l{link}");
        let script = format!("echo {name} >> log; sleep 0.02; echo {generation}");
        let after = link.checked_sub(1).map(|link| format!("c{chain}l{link}"));
        (name, json!({ "create": script, "delete": script }), after)
    }))
}

fn survives_kills(server: Option<Server>) {
    let wanted = std::env::var("PLUMB_TEST_KILLS").map_or(3, |count| count.parse().unwrap());
    let (team, mut random) = (Team::new(server, &program(0)), fastrand::Rng::with_seed(6));
    let started = Instant::now();
    team.sandbox.ok(UP);
    let (mut whole_run, mut kills, mut midway) = (started.elapsed(), 0, 0);
    // Updates, deletions and creations, in turn.
    for (generation, command) in (1..).zip([UP, DESTROY, UP].into_iter().cycle()) {
        if kills >= wanted {
            break;
        }
        team.sandbox.write(&[("Pulumi.yaml", &program(generation)), ("log", "")]);
        let is_done = |state: &State, name: &str| match command {
            UP => state.generations.get(name) == Some(&generation.to_string()),
            _ => !state.generations.contains_key(name),
        };
        // A second kill may land in the recovery from the first.
        for _ in 0..random.usize(1..=2) {
            let (mut run, started) = (team.start(command), Instant::now());
            let delay = whole_run.mul_f64(random.f64());
            while started.elapsed() < delay && run.try_wait().unwrap().is_none() {
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
            run.kill().unwrap();
            let ended = run.wait_with_output().unwrap();
            assert!(
                matches!(ended.status.code(), None | Some(0)),
                "{}",
                String::from_utf8_lossy(&ended.stderr)
            );
            match ended.status.code() {
                None => kills += 1,
                Some(_) => whole_run = whole_run.mul_f64(0.97),
            }
            let state = State::of(&team);
            midway +=
                usize::from(ended.status.code().is_none() && (1..CHAINS * LINKS).contains(&team.log().len()));
            check_nothing_is_lost(&team.log(), command, &state, |name| is_done(&state, name));
        }
        let before = State::of(&team);
        team.sandbox.write(&[("log", "")]);
        team.sandbox.ok(command);
        let after = State::of(&team);
        assert!(team.log().iter().all(|name| !is_done(&before, name)), "finished work was done again");
        assert!(after.generations.keys().all(|name| is_done(&after, name)));
        assert_eq!(after.generations.len(), if command == UP { CHAINS * LINKS } else { 0 });
    }
    println!("{kills} kills, {midway} of them between the first operation and the last");
}

/// Each command that started is on record, and the one that it waited for is on record as finished.
fn check_nothing_is_lost(log: &[String], command: &str, state: &State, is_done: impl Fn(&str) -> bool) {
    for name in log {
        assert!(is_done(name) || state.pending.contains(name), "{name} ran, and left no trace: {state:?}");
        let (chain, link) = name.split_once('l').unwrap();
        let link: usize = link.parse().unwrap();
        let awaited =
            if command == UP { link.checked_sub(1) } else { Some(link + 1).filter(|next| *next < LINKS) };
        assert!(
            awaited.is_none_or(|link| is_done(&format!("{chain}l{link}"))),
            "lost what {name} followed: {state:?}"
        );
    }
}

#[derive(Debug)]
struct State {
    /// What each command printed.
    generations: BTreeMap<String, String>,
    pending: Vec<String>,
}

impl State {
    fn of(team: &Team) -> Self {
        let exported = team.sandbox.json("stack export");
        let items = |field: &str| exported["deployment"][field].as_array().into_iter().flatten();
        let name =
            |resource: &Value| resource["urn"].as_str().unwrap().rsplit("::").next().unwrap().to_owned();
        let printed =
            |resource: &Value| Some((name(resource), resource["outputs"]["stdout"].as_str()?.to_owned()));
        Self {
            generations: items("resources").filter_map(printed).collect(),
            pending: items("pending_operations").map(|operation| name(&operation["resource"])).collect(),
        }
    }
}
