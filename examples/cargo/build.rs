// cargo does not know that the link reads the profile. This script itself is linked plainly.
fn main() {
    println!("cargo:rerun-if-changed=words.prof");
    println!("cargo:rerun-if-env-changed=HOTCOLD_OPTIONS");
}
