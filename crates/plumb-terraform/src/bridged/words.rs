//! How the bridge respells Terraform's names. Published SDKs depend on every quirk, right English or not.

/// Whole names that keep their form.
const UNCHANGING: &str = "bison bream breeches britches buffalo cantus carp chassis clippers cod corps debris \
    diabetes djinn eland elk equipment flounder gallows graffiti headquarters information innings mackerel \
    moose news nexus people pincers pliers proceedings rhinoceros rice salmon scissors series shears species \
    swine trousers trout tuna whiting wildebeest";
const UNCHANGING_ENDINGS: &str = "media deer fish measles ois pox sheep nese rese lese mese";

/// Whole names, and their plurals.
const IRREGULAR: &str = "atlas:atlases beef:beefs cafe:cafes corpus:corpuses foot:feet genus:genera goose:geese \
    graffito:graffiti hero:heroes loaf:loaves money:monies mythos:mythoi numen:numina ox:oxen penis:penises \
    potato:potatoes tooth:teeth trilby:trilbys turf:turfs";

/// Endings, and what they become. The first that fits applies.
const ENDINGS: &str = "quiz:quizzes mouse:mice louse:lice matrix:matrices matrex:matrices vertex:vertices \
    vertix:vertices index:indices indix:indices x:xes ch:ches ss:sses sh:shes quy:quies ay:ays ey:eys iy:iys \
    oy:oys uy:uys yy:yys y:ies ffe:ffes fe:ves lf:lves rf:rves ef:eves sis:ses tum:ta ium:ia person:people \
    man:men child:children buffalo:buffaloes tomato:tomatoes alumnus:alumni bacillus:bacilli cactus:cacti \
    focus:foci fungus:fungi nucleus:nuclei radius:radii stimulus:stimuli syllabus:syllabi terminus:termini \
    virus:viri us:uses alias:aliases axis:axes crisis:crises testis:testes s:s :s";

/// The same, from plural to singular. These only name types, which are not stored.
const PLURAL_ENDINGS: &str = "statuses:status aliases:alias caches:cache indices:index xes:x ches:ch sses:ss \
    shes:sh series:series ies:y ss:ss us:us is:is s: :";

pub fn plural(name: &str) -> String {
    if let Some((_, plural)) = pairs(IRREGULAR).find(|(singular, _)| *singular == name) {
        return plural.to_owned();
    }
    let is_unchanging = UNCHANGING.split(' ').any(|word| word == name)
        || UNCHANGING_ENDINGS.split(' ').any(|end| name.ends_with(end));
    if is_unchanging { name.to_owned() } else { change_ending(name, ENDINGS) }
}

pub fn singular(name: &str) -> String {
    change_ending(name, PLURAL_ENDINGS)
}

fn change_ending(name: &str, endings: &'static str) -> String {
    let changed = pairs(endings).find_map(|(from, to)| Some(format!("{}{to}", name.strip_suffix(from)?)));
    changed.unwrap_or_else(|| name.to_owned())
}

fn pairs(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.split(' ').filter_map(|pair| pair.split_once(':'))
}

/// A property's name. Underscores stay at the start, and one at the end.
pub fn camel_case(name: &str) -> String {
    let body = name.trim_start_matches('_');
    let mut words = body.split('_');
    let mut camel = format!("{}{}", &name[..name.len() - body.len()], words.next().unwrap_or_default());
    camel.extend(words.map(upper_first));
    if body.ends_with('_') { camel + "_" } else { camel }
}

/// What a name in camel case is taken to have been, where nothing says otherwise.
pub fn snake_case(name: &str) -> String {
    let mut snake = String::with_capacity(name.len() + 4);
    for character in name.chars() {
        if character.is_ascii_uppercase() {
            snake.push('_');
        }
        snake.push(character.to_ascii_lowercase());
    }
    snake
}

/// A type's name.
pub fn pascal_case(name: &str) -> String {
    name.split(['_', '-']).map(upper_first).collect()
}

/// The name with a leading digit spelt out.
pub fn identifier(name: &str) -> String {
    const DIGITS: [&str; 10] =
        ["Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine"];
    match name.chars().next().and_then(|first| first.to_digit(10)) {
        Some(digit) => format!("{}{}", DIGITS[digit as usize], upper_first(&name[1..])),
        None => name.to_owned(),
    }
}

pub fn upper_first(word: &str) -> String {
    with_first(word, str::make_ascii_uppercase)
}

pub fn lower_first(word: &str) -> String {
    with_first(word, str::make_ascii_lowercase)
}

fn with_first(word: &str, change: fn(&mut str)) -> String {
    let mut word = word.to_owned();
    if let Some(first) = word.get_mut(..1) {
        change(first);
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_spelt_as_published_packages_have_them() {
        for (terraform, bridged) in [
            ("ingress", "ingresses"),
            ("inline_policy", "inlinePolicies"),
            ("not_in", "notIns"),
            ("key", "keys"),
            ("status", "statuses"),
            ("metadata", "metadatas"),
            ("global_secondary_index", "globalSecondaryIndices"),
            ("secret_ref", "secretReves"),
            ("ipv6_cidr_blocks", "ipv6CidrBlocks"),
            ("information", "information"),
            ("contact_information", "contactInformations"),
        ] {
            assert_eq!(camel_case(&plural(terraform)), bridged);
        }
        assert_eq!(camel_case("_a__b_1_"), "_aB1_");
        assert_eq!(identifier(&pascal_case("_3des_key")), "ThreeDesKey");
    }
}
