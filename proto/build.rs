use prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=vmledger");
    let descriptors = protox::compile(["vmledger/v1/events.proto"], ["."])?;

    pbjson_build::Builder::new()
        .register_descriptors(&descriptors.encode_to_vec())?
        .btree_map(["."])
        .preserve_proto_field_names()
        .build(&[".vmledger"])?;

    prost_build::Config::new()
        // Sorted maps give equal messages equal bytes.
        .btree_map(["."])
        .boxed(".vmledger.v1.Event.change.allocated")
        .boxed(".vmledger.v1.Event.change.claimed")
        .boxed(".vmledger.v1.StateChanged.vm")
        .boxed(".vmledger.v1.Terminated.vm")
        .boxed(".vmledger.v1.Sighted.what.vm")
        .boxed(".vmledger.v1.Sighted.what.resource")
        .boxed(".vmledger.v1.Sighted.what.cloud_resource")
        .boxed(".vmledger.v1.CloudResourceChanged.resource")
        .compile_well_known_types()
        .extern_path(".google.protobuf", "::pbjson_types")
        .compile_fds(descriptors)?;
    Ok(())
}
