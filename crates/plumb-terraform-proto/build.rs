fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let descriptors = protox::compile(["schema.proto", "calls.proto"], ["proto"])?;
    Ok(tonic_prost_build::configure().btree_map(".").bytes(".").compile_fds(descriptors)?)
}
