//! Takes the program out of the README, so that a test can run it as it is printed there.

use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../README.md");
    let readme = fs::read_to_string("../README.md")?;
    let program =
        readme.split("```").find_map(|block| block.strip_prefix("rust")).ok_or("the README has no program")?;
    Ok(fs::write(env::var("OUT_DIR")? + "/readme.rs", program)?)
}
