fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = ["analyzer.proto", "engine.proto", "language.proto", "monitor.proto", "provider.proto"];
    let descriptors = protox::compile(files, ["proto"])?;
    let builder = tonic_prost_build::configure().btree_map(".").generate_default_stubs(true);
    Ok(builder.codec_path("crate::codec::BoundedCodec").compile_fds(descriptors)?)
}
