//! Which types a program can meet, and whether it writes them, reads them or both.

use std::collections::HashMap;

use super::{Flow, Library, Place, exports};

/// This parses every module that the index reaches, so it is asked for only when names do not tell.
pub(super) fn of(library: &Library) -> HashMap<Place, Flow> {
    // The comparison has already walked the same exports, and would have refused them.
    let public = exports::all(library).unwrap_or_default();
    let mut flows = HashMap::new();
    let declared = || public.values().filter_map(|place| Some((place, library.declaration(place)?)));
    for (place, declaration) in declared() {
        let flow = if declaration.kind.is_type() { declaration.flow } else { Some(Flow::Output) };
        flow.into_iter().for_each(|flow| spread(library, place, flow, &mut flows));
    }
    // Nothing in the package uses these, so a program may use them either way.
    let unused: Vec<_> = declared().filter(|(place, _)| !flows.contains_key(place)).collect();
    unused.into_iter().for_each(|(place, _)| spread(library, place, Flow::Both, &mut flows));
    flows
}

fn spread(library: &Library, start: &Place, flow: Flow, flows: &mut HashMap<Place, Flow>) {
    let mut queue = vec![(start.clone(), flow)];
    while let Some((place, flow)) = queue.pop() {
        let Some(declaration) = library.declaration(&place) else { continue };
        let flow = if declaration.kind.is_type() { declaration.flow.unwrap_or(flow) } else { Flow::Output };
        let known = flows.get(&place).copied();
        if known.is_some_and(|known| known.includes(flow)) {
            continue;
        }
        flows.insert(place.clone(), known.map_or(flow, |known| known.joined(flow)));
        let mut reach =
            |name: &str, flow| queue.extend(library.resolve(&place, name).map(|next| (next, flow)));
        declaration.bases.iter().for_each(|base| reach(base, flow));
        declaration.ty.iter().for_each(|ty| ty.each_name(flow, &mut reach));
        for member in &declaration.members {
            member.ty.each_name(member.flow.unwrap_or(flow), &mut reach);
        }
    }
}
