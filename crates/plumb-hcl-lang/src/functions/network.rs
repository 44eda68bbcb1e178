//! Arithmetic on IP prefixes. An address of either family is handled as a 128-bit number.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use itertools::Itertools;
use num_bigint::{BigInt, Sign};
use plumb_cty::{Type, TypeExt};

use super::{Call, Fault, NUMBER, Outcome, STRING, Table, text_list};

pub(super) fn define(table: &mut Table) {
    table.add("cidrhost", [STRING, NUMBER], Type::String, |call| {
        let (network, number) = (prefix(call)?, call.big_integer(1)?);
        let number =
            if number.sign() == Sign::Minus { size(&network, network.prefix_len()) + number } else { number };
        let host = address_at(&network, &number)
            .ok_or_else(|| Fault::argument(1, "the prefix has no host of that number"))?;
        Ok(host.to_canonical().to_string().into())
    });
    table.add("cidrnetmask", [STRING], Type::String, |call| match prefix(call)? {
        IpNet::V4(network) => Ok(network.netmask().to_string().into()),
        IpNet::V6(_) => Err(Fault::argument(0, "only an IPv4 prefix has a netmask")),
    });
    table.add("cidrsubnet", [STRING, NUMBER, NUMBER], Type::String, |call| {
        let network = prefix(call)?;
        let length = extended(&network, call, 1)?;
        let subnet = subnet_at(&network, &(call.big_integer(2)? * size(&network, length)), length);
        Ok(subnet.ok_or_else(|| Fault::argument(2, "the new bits cannot hold that number"))?.into())
    });
    table.add("cidrsubnets", [STRING], Type::list(Type::String), subnets).variadic(NUMBER);
    table.add("cidrcontains", [STRING, STRING], Type::Bool, |call| {
        let (network, text) = (prefix(call)?, call.text(1));
        let inner = parse_prefix(text).or_else(|| parse_address(text).map(IpNet::from));
        let inner =
            inner.ok_or_else(|| Fault::argument(1, "this is not an IP address or prefix").quoting(text))?;
        if inner.max_prefix_len() != network.max_prefix_len() {
            return Err(Fault::new("one argument is IPv4 and the other IPv6"));
        }
        Ok(network.contains(&inner).into())
    });
}

/// Leading zeros are allowed, and do not mean octal.
fn parse_address(text: &str) -> Option<IpAddr> {
    if text.contains(':') {
        return text.parse().ok();
    }
    let octets = text.split('.').map(parse_decimal).collect::<Option<Vec<_>>>()?;
    Some(Ipv4Addr::from(octets.into_iter().collect_array::<4>()?).into())
}

fn parse_decimal(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

fn parse_prefix(text: &str) -> Option<IpNet> {
    let (address, length) = text.split_once('/')?;
    Some(IpNet::new(parse_address(address)?, parse_decimal(length)?).ok()?.trunc())
}

fn prefix(call: &Call) -> Outcome<IpNet> {
    parse_prefix(call.text(0))
        .ok_or_else(|| Fault::argument(0, "this is not a prefix such as 10.0.0.0/16").quoting(call.text(0)))
}

/// The number of addresses in a prefix of that length.
fn size(network: &IpNet, length: u8) -> BigInt {
    BigInt::from(1) << (network.max_prefix_len() - length)
}

fn extended(network: &IpNet, call: &Call, argument: usize) -> Outcome<u8> {
    let length = u8::try_from(call.count(argument)?.saturating_add(network.prefix_len().into())).ok();
    length
        .filter(|length| *length <= network.max_prefix_len())
        .ok_or_else(|| Fault::argument(argument, "the prefix would be longer than an address"))
}

fn address_at(network: &IpNet, offset: &BigInt) -> Option<IpAddr> {
    let offset = u128::try_from(offset).ok().filter(|_| *offset < size(network, network.prefix_len()))?;
    Some(match network.network() {
        IpAddr::V4(start) => Ipv4Addr::from_bits(start.to_bits() | offset as u32).into(),
        IpAddr::V6(start) => Ipv6Addr::from_bits(start.to_bits() | offset).into(),
    })
}

fn subnet_at(network: &IpNet, offset: &BigInt, length: u8) -> Option<String> {
    Some(format!("{}/{length}", address_at(network, offset)?))
}

fn subnets(call: &Call) -> Outcome {
    let (network, mut free, mut subnets) = (prefix(call)?, BigInt::ZERO, Vec::new());
    for argument in 1..call.values.len() {
        if !(1..=32).contains(&call.integer(argument)?) {
            return Err(Fault::argument(argument, "the prefix must grow by 1 to 32 bits"));
        }
        let length = extended(&network, call, argument)?;
        let size = size(&network, length);
        let start = (free + &size - 1) / &size * &size;
        let subnet = subnet_at(&network, &start, length);
        subnets
            .push(subnet.ok_or_else(|| Fault::argument(argument, "there is no room left for this subnet"))?);
        free = start + size;
    }
    Ok(text_list(subnets))
}
