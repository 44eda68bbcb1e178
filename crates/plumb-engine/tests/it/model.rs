//! Random programs, options, targets, reads, imports, hooks, provider faults, store faults and crashes, against the model cloud.
//!
//! `PLUMB_MODEL_CASES` sets how many cases run, and `PLUMB_MODEL_SEED` the first seed. A failure names its seed.

use std::collections::HashSet;

use fastrand::Rng;
use futures::FutureExt;
use plumb_core::*;

use crate::{cloud::Fault, program::*, scenario::*};

const RESOURCES: usize = 7;

#[tokio::test]
async fn no_history_loses_an_object_and_every_one_converges() {
    let setting =
        |name: &str, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("PLUMB_MODEL_SEED", 0);
    for seed in first..first + setting("PLUMB_MODEL_CASES", 600) {
        let mut story = Vec::new();
        let result = std::panic::AssertUnwindSafe(case(seed, &mut story)).catch_unwind().await;
        assert!(result.is_ok(), "seed {seed} failed after:\n{}", story.join("\n"));
    }
}

async fn case(seed: u64, story: &mut Vec<String>) {
    let mut random = Rng::with_seed(seed);
    let blocks = random.u8(..3) == 0;
    // A calm history has no faults, targets or objects left behind, so the order of its deletions can be checked.
    let calm = random.u8(..4) == 0;
    let mut stack = if blocks { Scenario::terraform() } else { Scenario::default() };
    stack.cloud.0.lock().random = Some(random.fork());
    stack.cloud.0.lock().strict_order = calm;
    stack.cloud.0.lock().bridged = !blocks && random.u8(..4) == 0;
    // The last gene is the whole program's, and never changes.
    let mut genes: Vec<u64> = (0..=RESOURCES).map(|_| random.u64(..)).collect();

    // A restless history often moves resources, picks targets and starts from a state that a failure has
    // marked. The orders that are hardest to get right need several of these at once.
    let restless = !calm && !blocks && random.u8(..3) == 0;

    for _ in 0..random.usize(2..6) {
        if restless {
            scar(&mut stack, &mut random, story);
        }
        for _ in 0..random.usize(..4) {
            genes[random.usize(..RESOURCES)] = random.u64(..);
        }
        let mut script = stack.script(program(&genes, blocks, calm, &mut random));
        if restless {
            move_about(&mut script.specs, &mut random);
        }
        let kind = [RunKind::Destroy, RunKind::Refresh]
            .get(random.usize(..if restless { 4 } else { 8 }))
            .copied()
            .unwrap_or(RunKind::Update);
        script.always_runs = random.bool();
        if !blocks {
            alias_former_places(&mut script.specs, &stack.state, &mut random);
        }
        if !calm {
            bring_in_objects(&stack, &mut script, &mut random);
        }
        stack.skip_preview = !blocks && random.bool();
        stack.run.parallel = random.usize(1..5);
        story.push(format!(
            "{kind:?}, blocks: {blocks}, bridged: {}, preview: {}, with the program: {}\n{}",
            stack.cloud.0.lock().bridged,
            !stack.skip_preview,
            script.always_runs,
            describe(&script)
        ));
        if !calm {
            make_trouble(&mut stack, &mut script, restless, &mut random, story);
            meddle(&stack, &mut script, kind, &mut random, story);
        }
        let mut guarded = protected_objects(&stack, &script, kind);
        guarded.extend(script.hooks.vetoed.iter().chain(&script.hooks.undeletable).cloned());
        let known: HashSet<Text> = stored_objects(&stack).collect();
        let report = stack.command(kind, script).await;
        story.push(format!(
            "  calls: {}\n  said: {}\n  stored: {}",
            report.calls,
            report.said(),
            stack.stored()
        ));
        stack.state.verify().unwrap();
        assert!(
            guarded.iter().all(|id| stack.cloud.0.lock().things.contains_key(id)),
            "an object that a protection or a hook guards is gone"
        );
        if kind != RunKind::Update {
            let allowed =
                |call: &str| call.is_empty() || (kind == RunKind::Destroy && call.starts_with("delete"));
            assert!(report.calls.split(", ").all(allowed), "a {kind:?} changed something");
        }
        if kind == RunKind::Refresh {
            let stored = |id: &Text| stack.state.resources.iter().any(|entry| entry.id.as_ref() == Some(id));
            assert!(known.iter().all(stored), "a refresh lost an object");
        }
        assert!(!calm || kind != RunKind::Update || !report.failed(), "a calm update failed");
        let mut world = stack.cloud.0.lock();
        (world.faults, world.crash_at, world.store_fails_at) = Default::default();
    }
    converge(&mut stack, program(&genes, blocks, calm, &mut random), story).await;
}

/// A clean update gives what the program declares, a second finds nothing to do, and a destroy leaves nothing.
async fn converge(stack: &mut Scenario, specs: Vec<Spec>, story: &mut Vec<String>) {
    story.push(format!("converging on\n{}", describe(&stack.script(specs.clone()))));
    (stack.skip_preview, stack.settings.ignore_protect) = (false, true);
    let report = stack.up(specs.clone()).await;
    story.push(format!("  calls: {}\n  stored: {}", report.calls, stack.stored()));
    assert!(!report.failed(), "a clean update failed: {}", report.said());
    let mut names: Vec<&str> =
        specs.iter().filter(|spec| &*spec.goal.ty == THING).map(|spec| &*spec.goal.name).collect();
    names.sort();
    assert_eq!(stack.stored(), names.join(", "));
    for spec in specs.iter().filter(|spec| &*spec.goal.ty == THING) {
        let entry = stack.entry(&spec.goal.name);
        let thing = stack.cloud.0.lock().things.get(entry.id.as_ref().unwrap()).cloned();
        let thing = thing.unwrap_or_else(|| panic!("the stored {:?} does not exist", entry.id));
        assert_eq!(thing.inputs.reveal_all(), entry.inputs.reveal_all());
        let used = spec
            .uses
            .iter()
            .find(|(key, _)| *key == "key")
            .map(|(_, name)| stack.entry(name).id.clone().into());
        assert_eq!(thing.inputs.get("key"), used.as_ref().or(spec.goal.inputs.get("key")));
    }
    let again = stack.preview(specs.clone()).await;
    assert!(!again.failed() && !again.outcome.summary.has_changes(), "{:?}", again.outcome.summary.changes);

    stack.settings.ignore_protect = true;
    let report = stack.command(RunKind::Destroy, stack.script(specs)).await;
    assert!(!report.failed(), "a clean destroy failed: {}", report.said());
    assert_eq!(stack.state.resources.len(), 0);
}

/// Each gene makes one resource, so a program changes a little from run to run.
fn program(genes: &[u64], blocks: bool, calm: bool, drift: &mut Rng) -> Vec<Spec> {
    let mut specs: Vec<Spec> = Vec::new();
    let mut order: Vec<usize> = (0..RESOURCES).collect();
    let creates_first = genes[RESOURCES].is_multiple_of(2);
    // Now and then the order turns around, and with it the dependencies.
    if drift.u8(..6) == 0 {
        // A provider cannot be configured from an object that it has to delete first.
        drift.shuffle(&mut order[if blocks { 2 } else { 0 }..]);
    }
    for index in order {
        let mut random = Rng::with_seed(genes[index]);
        let suffix = if drift.u8(..8) == 0 { "x" } else { "" };
        let name = format!("r{index}{suffix}");
        let pick = |random: &mut Rng, odds: u8, ty: Option<&str>| {
            let (wanted, position) = (random.u8(..odds) == 0, random.usize(..100));
            let fits: Vec<_> = specs.iter().filter(|spec| ty.is_none_or(|ty| &*spec.goal.ty == ty)).collect();
            fits.get(position % fits.len().max(1)).filter(|_| wanted).map(|spec| spec.goal.name.to_string())
        };
        let mut spec = match (index, random.u8(..8)) {
            // A configuration keeps its providers for as long as the state needs them.
            (1, _) if blocks => provider("r1"),
            (_, 0) => continue,
            (1 | 4, 1..5) if !blocks => provider(&name).set("region", random.i32(0..2)),
            (_, 1) if !blocks => component(&name),
            _ => thing(&name),
        };
        // A provider that is not stored, and is configured from a replaced object, leaves no right order.
        if !(calm && blocks && index == 1) {
            spec.depends_on.extend(pick(&mut random, 4, None));
            spec.uses.extend(pick(&mut random, 3, Some(THING)).map(|other| ("value", other)));
        }
        if !blocks {
            // Now and then a resource that is otherwise as it was moves to another parent.
            let parent = pick(&mut random, 4, None);
            spec.parent = if drift.u8(..10) == 0 { pick(drift, 1, None) } else { parent };
            spec.goal.options.protect = (!calm && random.u8(..16) == 0).then_some(true);
        }
        if &*spec.goal.ty == THING {
            spec = spec.set("tag", drift.i32(0..8) / 7).set("key", drift.i32(0..10) / 9);
            spec.provider = pick(&mut random, 2, Some("pulumi:providers:lab"));
            spec.uses.extend(pick(&mut random, 3, Some(THING)).map(|other| ("key", other)));
            // Where the setting comes and goes, Terraform's own order can delete an object that is in use.
            spec.create_first = if calm { creates_first } else { random.u8(..4) == 0 };
            if !blocks && !calm {
                spec.replace_with = pick(&mut random, 10, Some(THING));
                spec.deleted_with = pick(&mut random, 8, Some(THING));
                spec =
                    spec.set("slot", drift.i32(0..10) / 9).set("password", Value::from("hush").into_secret());
                let options = &mut spec.goal.options;
                options.protect = Some(random.u8(..12) == 0);
                options.retain_on_delete = Some(random.u8(..10) == 0);
                options.delete_before_replace = (random.u8(..8) == 0).then_some(true);
                options.ignore_changes.extend((random.u8(..6) == 0).then(|| PropertyPath::key("tag")));
                options.replace_on_changes.extend((random.u8(..8) == 0).then(|| PropertyPath::key("value")));
            }
        }
        if random.u8(..4) != 0 && !(blocks && index == 1) {
            spec = spec.formerly(&format!("r{index}{}", if suffix.is_empty() { "x" } else { "" }));
        }
        specs.push(spec);
    }
    specs
}

/// Whatever its name has become, `r3` and `r3x` are one resource.
fn identity(name: &str) -> &str {
    name.trim_end_matches('x')
}

/// Gives half of the resources another parent, or none.
fn move_about(specs: &mut [Spec], random: &mut Rng) {
    for index in 1..specs.len() {
        if random.bool() {
            specs[index].parent =
                specs[..index].get(random.usize(..=index)).map(|parent| parent.goal.name.to_string());
        }
    }
}

/// Leaves one resource as a failed replacement would: deleted and not made again, or beside its old object.
fn scar(stack: &mut Scenario, random: &mut Rng, story: &mut Vec<String>) {
    let mut state = Snapshot::clone(&stack.state);
    let mut world = stack.cloud.0.lock();
    let candidates = state.resources.iter().enumerate().filter_map(|(index, entry)| {
        let id = entry.id.clone().filter(|id| !world.released.contains(id))?;
        let is_plain = !(entry.condemned || entry.pending_replacement || entry.external || entry.protect);
        Some((index, world.things.get(&id).filter(|_| is_plain)?.clone(), id))
    });
    let Some((index, thing, id)) = random.choice(candidates.collect::<Vec<_>>()) else { return };
    let entry = Resource::clone(&state.resources[index]);
    if random.bool() {
        story.push(format!("{id} awaits its replacement"));
        world.things.remove(&id);
        state.resources[index] = Resource { pending_replacement: true, ..entry }.into();
    } else {
        let old = world.plant(thing.urn, thing.region, thing.inputs);
        story.push(format!("{old} is a condemned twin of {id}"));
        if entry.retain_on_delete || entry.settings().deleted_with.is_some() {
            world.released.insert(old.clone());
        }
        state.resources.insert(index + 1, Resource { id: Some(old), condemned: true, ..entry }.into());
    }
    stack.state = state.into();
}

/// Lets most aliased resources find their entries under any former parent.
fn alias_former_places(specs: &mut [Spec], state: &Snapshot, random: &mut Rng) {
    for Spec { goal, .. } in
        specs.iter_mut().filter(|spec| !spec.goal.options.aliases.is_empty() && random.u8(..4) != 0)
    {
        let is_it = |urn: &&Urn| urn.ty() == &*goal.ty && identity(urn.name()) == identity(&goal.name);
        let former = state.resources.iter().map(|entry| &entry.urn).filter(is_it);
        goal.options.aliases.extend(former.cloned().map(Alias::Urn));
    }
}

/// Has some resources read or import an object: a new one, or the one that is stored under their name.
fn bring_in_objects(stack: &Scenario, script: &mut Script, random: &mut Rng) {
    let regions: Vec<(Text, Value)> = (script.specs.iter())
        .filter_map(|spec| Some((spec.goal.name.clone(), spec.goal.inputs.get("region")?.clone())))
        .collect();
    for spec in script.specs.iter_mut().filter(|spec| &*spec.goal.ty == THING) {
        let (reads, imports) = (!script.blocks && random.u8(..14) == 0, random.u8(..14) == 0);
        if !reads && !imports {
            continue;
        }
        let own = stack
            .state
            .resources
            .iter()
            .find(|entry| entry.ty() == THING && entry.urn.name() == &*spec.goal.name);
        // To import under the name of a creation in doubt is to say that this is the object which it made.
        let doubted = objects_in_doubt(stack, &spec.goal.name);
        if doubted.iter().any(|(_, urn)| *urn != doubted[0].1) {
            continue;
        }
        let doubted = doubted.first().map(|(id, _)| id.clone()).filter(|_| !reads);
        let own = own.and_then(|entry| entry.id.clone()).filter(|_| random.bool());
        let id = doubted.or(own).unwrap_or_else(|| {
            let region = regions.iter().find(|(name, _)| Some(&**name) == spec.provider.as_deref());
            let region = region.map(|(_, region)| region.clone()).unwrap_or_default();
            stack.cloud.0.lock().plant(urn(&spec.goal.name), region, spec.goal.inputs.clone())
        });
        if reads {
            spec.goal.kind = Kind::Read { id: Some(id) };
        } else {
            let mode = if script.blocks { ImportMode::Block } else { ImportMode::Option };
            spec.goal.options.import = Some(Import { id, mode, ..Import::default() });
        }
    }
}

/// The objects that were created under a name, and that the state does not have.
fn objects_in_doubt(stack: &Scenario, name: &str) -> Vec<(Text, Urn)> {
    let stored: HashSet<Text> = stored_objects(stack).collect();
    let world = stack.cloud.0.lock();
    let is_owed = |id: &Text| ![&stored, &world.released, &world.planted].iter().any(|ids| ids.contains(id));
    let things = world.things.iter().filter(|(id, thing)| thing.urn.name() == name && is_owed(id));
    things.map(|(id, thing)| (id.clone(), thing.urn.clone())).collect()
}

/// The objects that exist, and that the state has.
fn stored_objects(stack: &Scenario) -> impl Iterator<Item = Text> {
    let entries = stack.state.resources.iter().filter(|entry| !entry.pending_replacement);
    entries.filter_map(|entry| entry.id.clone()).filter(|id| stack.cloud.0.lock().things.contains_key(id))
}

fn meddle(stack: &Scenario, script: &mut Script, kind: RunKind, random: &mut Rng, story: &mut Vec<String>) {
    let runs = kind == RunKind::Update || script.blocks || script.always_runs;
    if !runs || random.u8(..3) != 0 {
        return;
    }
    let mut objects = || stored_objects(stack).filter(|_| random.u8(..8) == 0).collect();
    let (vetoed, undeletable) = (objects(), objects());
    let mut names = || (0..random.usize(..2)).map(|_| format!("r{}", random.usize(..RESOURCES))).collect();
    let (fail_before, fail_after) = (names(), names());
    script.hooks = Meddling { vetoed, undeletable, fail_before, fail_after, retries: random.bool() };
    story.push(format!("  {:?}", script.hooks));
}

fn make_trouble(
    stack: &mut Scenario,
    script: &mut Script,
    restless: bool,
    random: &mut Rng,
    story: &mut Vec<String>,
) {
    let some = |random: &mut Rng| {
        let globs: Vec<String> =
            (0..random.usize(1..4)).map(|_| format!("**::r{}*", random.usize(..RESOURCES))).collect();
        Selection::new(globs).unwrap()
    };
    match random.u8(..if restless { 4 } else { 8 }) {
        0 | 1 if !script.blocks => stack.run.targets = some(random),
        2 if !script.blocks => stack.run.excludes = some(random),
        3 => stack.run.replace = some(random),
        _ => {}
    }
    (stack.settings.target_dependents, stack.settings.exclude_dependents) = (random.bool(), random.bool());
    stack.settings.refresh = (random.u8(..if restless { 2 } else { 5 }) == 0).then_some(true);
    stack.settings.refresh_with_program = random.bool();
    stack.settings.exclude_protected = random.u8(..4) == 0;
    stack.run.continue_on_error = random.bool();
    script.fails = random.u8(..12) == 0;
    let mut world = stack.cloud.0.lock();
    for _ in 0..random.usize(..4) {
        let call =
            format!("{} r{}", ["create", "update", "delete"][random.usize(..3)], random.usize(..RESOURCES));
        let faults =
            [Fault::Fail, Fault::Fail, Fault::Partial, Fault::Vanish, Fault::Crash, Fault::Interrupt];
        world.faults.insert(call, faults[random.usize(..faults.len())]);
    }
    world.crash_at = (random.u8(..4) == 0).then(|| random.usize(1..20));
    world.store_fails_at = (random.u8(..8) == 0).then(|| random.usize(1..20));
    let Run { targets, excludes, replace, continue_on_error, .. } = &stack.run;
    let (targets, excludes, replace) = (targets.selectors(), excludes.selectors(), replace.selectors());
    story.push(format!(
        "  targets {targets:?}, excludes {excludes:?}, replace {replace:?}, continue {continue_on_error}"
    ));
    story.push(format!("  {:?}, program fails: {}", stack.settings, script.fails));
    story.push(format!(
        "  faults {:?}, crash {:?}, store {:?}",
        world.faults, world.crash_at, world.store_fails_at
    ));
}

/// The objects that are protected, and that this run does not unprotect.
fn protected_objects(stack: &Scenario, script: &Script, kind: RunKind) -> HashSet<Text> {
    let lifted = |resource: &Resource| {
        let mut specs =
            script.specs.iter().filter(|spec| identity(&spec.goal.name) == identity(resource.urn.name()));
        kind == RunKind::Update && specs.any(|spec| spec.goal.options.protect != Some(true))
    };
    let world = stack.cloud.0.lock();
    let protected = stack.state.resources.iter().filter(|r| r.protect && !lifted(r));
    protected.filter_map(|resource| resource.id.clone()).filter(|id| world.things.contains_key(id)).collect()
}

fn describe(script: &Script) -> String {
    let line = |spec: &Spec| {
        let (goal, options) = (&spec.goal, &spec.goal.options);
        let links = [
            ("parent", &spec.parent),
            ("provider", &spec.provider),
            ("deletedWith", &spec.deleted_with),
            ("replaceWith", &spec.replace_with),
        ];
        let links: String =
            links.iter().filter_map(|(link, to)| Some(format!(" {link}={}", to.as_ref()?))).collect();
        let flags = [
            ("protect", options.protect == Some(true)),
            ("retain", options.retain_on_delete == Some(true)),
            ("deleteFirst", options.delete_before_replace.is_some()),
            ("createFirst", spec.create_first && script.blocks),
            ("aliased", !options.aliases.is_empty()),
        ];
        let flags: String =
            flags.iter().filter(|(_, set)| *set).map(|(flag, _)| format!(" {flag}")).collect();
        let ty = goal.ty.rsplit(':').next().unwrap();
        format!(
            "    {} {ty} {:?} uses {:?} after {:?}{links}{flags} {:?} {:?}\n",
            goal.name,
            goal.inputs,
            spec.uses,
            spec.depends_on,
            goal.kind,
            options.import.as_ref().map(|import| &import.id)
        )
    };
    script.specs.iter().map(line).collect()
}
