fn main() {
    // The demo embeds this folder.
    println!("cargo::rerun-if-changed=../../tests/incidents");
    // Each folder in that one, and in this, becomes a test.
    println!("cargo::rerun-if-changed=../../tests/lookalikes");
}
