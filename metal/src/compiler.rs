//! Compiles kernels with clang, and keeps them in `target/metal`, as each takes a fifth of a second.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::{env, fs};

use crate::Behaviour;
use crate::grid::Kernel;
use crate::source::Source;

type Result<T> = std::result::Result<T, String>;

const INCLUDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include");
const CACHE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/metal");

/// Haswell has fused multiply-adds and f16 conversions.
const EVERY_BUILD: &str = "-march=haswell -fPIC -fvisibility=hidden";
/// Metal's defaults. A GPU's lanes are scalar, so nothing is vectorised.
const FAST_MATH: &str =
    "-O2 -ffast-math -ffp-contract=fast -fdenormal-fp-math=preserve-sign -fno-vectorize -fno-slp-vectorize";
/// naga declares an array of unknown length as one of length 1, and clamps the index itself.
const SANITIZER: &str = "-O0 -fsanitize=undefined,float-cast-overflow -fno-sanitize=array-bounds,function,vptr \
    -fsanitize-minimal-runtime -fno-sanitize-link-runtime";

#[derive(Clone, Copy)]
enum Build {
    Fast,
    Inexact,
    Truncating,
    Unfused,
    Checked,
}

impl Build {
    fn flags(self) -> [&'static str; 3] {
        match self {
            Self::Fast => [EVERY_BUILD, FAST_MATH, ""],
            Self::Inexact => [EVERY_BUILD, FAST_MATH, "-DSTAND_IN_INEXACT"],
            Self::Truncating => [EVERY_BUILD, FAST_MATH, "-DSTAND_IN_INEXACT -DSTAND_IN_TRUNCATING"],
            Self::Unfused => [EVERY_BUILD, FAST_MATH, "-DSTAND_IN_UNFUSED"],
            Self::Checked => [EVERY_BUILD, SANITIZER, "-DSTAND_IN_CHECKED"],
        }
    }

    fn command(self) -> Command {
        let mut command = clang();
        command.arg(format!("--config={INCLUDE}/msl.cfg"));
        command.args(self.flags().into_iter().flat_map(str::split_whitespace));
        command
    }

    /// The precompiled header. Its folder is named for all that shapes a kernel's code besides its source.
    fn header(self) -> Result<PathBuf> {
        static HEADERS: [OnceLock<Result<PathBuf>>; 5] = [const { OnceLock::new() }; 5];
        let precompile = || {
            let prelude = format!("{INCLUDE}/stand_in/entry.h");
            let expanded = run(self.command().args(["-E", "-dD", &prelude]))?;
            let folder = Path::new(CACHE).join(name_for((VERSION.clone()?, self.flags(), expanded)));
            fs::create_dir_all(&folder).map_err(|error| format!("{}: {error}", folder.display()))?;
            let mut command = self.command();
            command.args(["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp", "-xc++-header", &prelude]);
            // clang refuses one whose sources have changed at all, and a comment does not change the folder's name.
            let header = folder.join("prelude.pch");
            build(&mut command, &header).map(|()| header)
        };
        HEADERS[self as usize].get_or_init(precompile).clone()
    }
}

fn clang() -> Command {
    Command::new(env::var_os("CLANG").unwrap_or_else(|| "clang++-19".into()))
}

static VERSION: LazyLock<Result<Vec<u8>>> = LazyLock::new(|| run(clang().arg("--version")));

pub fn check_machine() -> Result<()> {
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        let advice = "install clang 19 or later, and name it in CLANG unless it is clang++-19";
        return VERSION.as_ref().map(drop).map_err(|error| format!("{error}; {advice}"));
    }
    Err("the Metal stand-in needs Linux on x86-64, with AVX2 and FMA".into())
}

/// Gives a kernel, or what naga or clang says against it.
pub fn compile(wgsl: &str, entry_point: &str, behaviour: &Behaviour) -> Result<Arc<Kernel>> {
    type Loaded = Arc<OnceLock<Result<Arc<Kernel>>>>;
    static LOADED: LazyLock<Mutex<HashMap<PathBuf, Loaded>>> = LazyLock::new(Mutex::default);

    let source = Source::new(wgsl, entry_point, behaviour.noalias)?;
    let kind = if behaviour.sanitized || behaviour.scrambles_zeros {
        Build::Checked
    } else if behaviour.inexact.is_some() && source.estimates {
        Build::Inexact
    } else if behaviour.truncates_halves && source.narrows {
        Build::Truncating
    } else if behaviour.splits_fma && source.fuses {
        Build::Unfused
    } else {
        Build::Fast
    };
    let header = kind.header()?;
    let library = header.with_file_name(name_for(&source.cpp)).with_extension("so");
    let loaded = Arc::clone(LOADED.lock().unwrap().entry(library.clone()).or_default());
    let load = || {
        if !library.exists() {
            // It stays, for whoever must read clang's message.
            let cpp = library.with_extension("cpp");
            write_whole(&cpp, |partial| fs::write(partial, &source.cpp).map_err(|error| error.to_string()))?;
            let mut command = kind.command();
            command.arg("-include-pch").arg(&header).args(["-shared", "-nostdlib"]).arg(&cpp).args(["-lm", "-lc"]);
            build(&mut command, &library)?;
        }
        Kernel::load(&library, source.interface).map(Arc::new)
    };
    loaded.get_or_init(load).clone()
}

fn name_for(contents: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn build(command: &mut Command, output: &Path) -> Result<()> {
    write_whole(output, |partial| run(command.arg("-o").arg(partial)).map(drop))
}

/// Other processes share the cache, and must never see half a file.
fn write_whole(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let partial = tempfile::NamedTempFile::new_in(CACHE).map_err(|error| format!("{CACHE}: {error}"))?;
    write(partial.path())?;
    partial.persist(path).map(drop).map_err(|error| format!("{}: {error}", path.display()))
}

/// Gives what a command prints.
fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().map_err(|error| format!("{}: {error}", command.get_program().display()))?;
    if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}
