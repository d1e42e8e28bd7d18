//! Builds `examples/candle` with candle's `cuda` feature, where there is no whole CUDA toolkit.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use warplift_test_support::{Project, Run, artifacts, command, nvidia, path_with, root};
use warplift_test_support::{target_dir, test_driver_folder};

use crate::show;

/// The oldest release that the example takes. Later ones take much longer to compile.
pub const OLDEST: &str = "=0.9.2";

/// The toolkit's libraries that candle links. The first has what the example needs of them all.
const LIBRARIES: [&str; 5] = ["cublas", "cublasLt", "cudart", "curand", "nvrtc"];

/// Builds it with a release of candle that meets `requirement`, and gives the executable.
pub fn build(requirement: &str) -> Result<PathBuf> {
    let (example, project) = (root().join("examples/candle"), Project::empty("candle"));
    for file in ["Cargo.toml", "src/main.rs", "src/silu.rs"] {
        let text = fs::read_to_string(example.join(file))?;
        let text = text.replace("../..", &root().to_string_lossy());
        project.write(file, text.replace("\">=0.9.2", &format!("\"{requirement}, >=0.9.2")));
    }
    let libraries = target_dir().join("pack-parts/candle");
    stand_ins(&libraries)?;
    let mut build = project.warplift("build --profile dev --no-variants");
    build.env("PATH", path_with(&root().join("xtask/candle"))).env("LIBRARY_PATH", libraries);
    build.env("CUDA_ROOT", nvidia::toolkit()).env("CUDA_COMPUTE_CAP", "75");
    Ok(artifacts(&mut build).pop().context("Cargo built no program")?.file)
}

/// Fills `folder` with what the linker finds for each library.
fn stand_ins(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let (source, object) = (root().join("xtask/candle/libraries.c"), folder.join("libraries.o"));
    show(command("cc").args(["-c", "-fPIC", "-o"]).arg(&object).arg(source))?;
    let script =
        |name, inputs| fs::write(folder.join(format!("lib{name}.so")), format!("INPUT({inputs})"));
    LIBRARIES.iter().try_for_each(|name| {
        script(name, if *name == LIBRARIES[0] { "libraries.o" } else { "" })
    })?;
    // A machine with no toolkit has the driver by this name alone.
    fs::copy(test_driver_folder().join("libcuda.so.1"), folder.join("libcuda.so.1"))?;
    Ok(script(&"cuda", "-l:libcuda.so.1")?)
}

/// Builds it likewise, and runs it on the test driver.
pub fn check(requirement: &str) -> Result<()> {
    show(command(build(requirement)?).on_test_driver().env("WARPLIFT_TEST_DRIVER", "new"))
}
