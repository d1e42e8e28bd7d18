//! Tests the example on pictures of every kind and size, and on files that it must refuse.

mod command;
mod picture;
mod sobel;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder, Luma};
use tempfile::TempDir;
use warplift::prelude::*;

use ExtendedColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
use picture::{Grey, Picture};

/// A folder of the user's.
struct Folder(TempDir);

impl Folder {
    fn with(name: &str, bytes: &[u8]) -> Self {
        let folder = TempDir::with_prefix("vacances d'été ").unwrap();
        fs::write(folder.path().join(name), bytes).unwrap();
        Self(folder)
    }

    fn run(&self, input: &str, output: &str) -> Result<Picture, String> {
        let args = [input, output].map(|name| self.0.path().join(name));
        command::run(&args).map_err(|error| format!("{error:#}"))?;
        assert!(fs::read(&args[1]).unwrap().starts_with(b"\x89PNG"));
        Ok(Picture::read(&args[1]).unwrap())
    }

    /// Checks that the command fails with these words, and leaves every file as it was.
    #[track_caller]
    fn refuses(&self, input: &str, output: &str, words: &str) {
        let files = || {
            let paths = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().path());
            let files = paths.map(|path| (path.clone(), fs::read(path).ok()));
            std::collections::BTreeMap::from_iter(files)
        };
        let before = files();
        let error = self.run(input, output).err().expect("it is refused");
        assert!(error.contains(words), "{error}");
        assert_eq!(files(), before);
    }
}

fn edges_of(file: &[u8]) -> Picture {
    Folder::with("in", file).run("in", "out.png").unwrap()
}

fn png(samples: &[u8], width: u32, height: u32, colour: ExtendedColorType) -> Vec<u8> {
    let mut file = Vec::new();
    PngEncoder::new(&mut file).write_image(samples, width, height, colour).unwrap();
    file
}

/// A picture of 32 by 16 whose first block of 8 by 8 is lighter. Such blocks lose nothing as JPEG.
fn jpeg(exif: &[u8]) -> Vec<u8> {
    let shade = |at: u32| if at % 32 < 8 && at / 32 < 8 { 138 } else { 128 };
    let mut file = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut file, 100);
    encoder.set_exif_metadata(exif.to_vec()).unwrap();
    let samples = Vec::from_iter((0..32 * 16).flat_map(|at| [shade(at); 3]));
    encoder.write_image(&samples, 32, 16, Rgb8).unwrap();
    file
}

/// Shades whose gradients are mostly short of white, where an error would be hidden.
fn noise(width: u32, height: u32) -> Grey {
    let mix = |word: u32| word.wrapping_mul(0x9e37_79b9).rotate_left(13);
    Grey::from_fn(width, height, |x, y| Luma([(mix(mix(y * width + x + 1)) >> 17) as u16]))
}

#[test]
fn a_step_has_four_times_its_height_in_every_kind_of_png() {
    let narrow = |colour, left: &[u8], right: &[u8], edge: u16| {
        let found = edges_of(&png(&[left, left, right, right].concat(), 4, 1, colour));
        assert_eq!(*found.grey, [0, edge * 257, edge * 257, 0], "{colour:?}");
        assert!(!found.is_16_bit);
    };
    narrow(L8, &[10], &[30], 80);
    narrow(L8, &[0], &[255], 255);
    narrow(La8, &[10, 255], &[30, 255], 80);
    narrow(Rgb8, &[0, 0, 0], &[100, 0, 0], 85);
    narrow(Rgba8, &[0, 0, 0, 255], &[0, 0, 100, 255], 29);

    let wide = |colour, left: &[u16], right: &[u16], edge: u16| {
        let samples = [left, left, right, right].concat().into_iter().flat_map(u16::to_ne_bytes);
        let found = edges_of(&png(&Vec::from_iter(samples), 4, 1, colour));
        assert_eq!(*found.grey, [0, edge, edge, 0], "{colour:?}");
        assert!(found.is_16_bit);
    };
    wide(L16, &[1000], &[1001], 4);
    wide(La16, &[1000, 65535], &[1003, 65535], 12);
    wide(Rgb16, &[0, 0, 0], &[0, 10_000, 0], 28_608);
    wide(Rgba16, &[7, 7, 7, 65535], &[9, 9, 9, 65535], 8);
}

#[test]
fn what_is_transparent_has_an_outline_and_no_edges_inside() {
    for ink in [0, 255] {
        let samples = [[0, 0], [255, 0], [9, 0], [ink, 0], [ink, 255], [ink, 255]];
        let found = edges_of(&png(samples.as_flattened(), 6, 1, La8));
        assert_eq!(*found.grey, [0, 0, 0, 65535, 65535, 0]);
    }
}

#[test]
fn a_photograph_is_turned_upright() {
    // For each of EXIF's orientations, whether the first block ends at the right, and at the bottom.
    let corners = [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0), (1, 0), (1, 1), (0, 1)];
    for (orientation, (right, bottom)) in (1..).zip(corners) {
        let entry = [0x12, 1, 3, 0, 1, 0, 0, 0, orientation, 0, 0, 0];
        let found =
            edges_of(&jpeg(&[&b"II*\0\x08\0\0\0\x01\0"[..], &entry, &[0; 4]].concat())).grey;
        let (width, height) = if orientation < 5 { (32, 16) } else { (16, 32) };
        assert_eq!(found.dimensions(), (width, height));
        let (x, y) = (right * (width - 16) + 8, bottom * (height - 1));
        assert_eq!(found[(x, y)][0], 40 * 257, "orientation {orientation}");
    }
}

#[test]
fn a_file_is_read_by_what_it_holds() {
    let misnamed = Folder::with("photo.png", &jpeg(b"")).run("photo.png", "OUT.PNG").unwrap();
    assert_eq!(misnamed.grey[(8, 0)][0], 40 * 257);
    // A phone puts a short film after a picture's end.
    assert_eq!(edges_of(&[&jpeg(b"")[..], b"\xff\xdaftyp"].concat()).grey, misnamed.grey);
    let dot = Folder::with("dot.jpg", &png(&[77], 1, 1, L8)).run("dot.jpg", "out.png").unwrap();
    assert_eq!(*dot.grey, [0]);
}

#[test]
fn sizes_around_a_tile_a_block_and_a_band_agree_with_the_cpu() {
    let stream = CudaContext::new(0).unwrap().default_stream();
    for width in [1, 2, 7, 8, 9, 255, 256, 257] {
        for (height, band_rows) in [(1, 4), (3, 4), (4, 4), (5, 4), (16, 99), (17, 99), (23, 7)] {
            let picture = noise(width, height);
            let (edges, _) = sobel::in_bands(&stream, &picture, band_rows).unwrap();
            sobel::check(&picture, &edges).unwrap();
        }
    }
}

#[test]
fn a_picture_can_be_taller_than_a_band() {
    let stream = CudaContext::new(0).unwrap().default_stream();
    let picture = noise(1, 16_385);
    sobel::check(&picture, &sobel::on_device(&stream, &picture).unwrap().0).unwrap();
}

#[test]
fn the_check_names_one_wrong_pixel() {
    let stream = CudaContext::new(0).unwrap().default_stream();
    let picture = noise(9, 5);
    let (mut edges, _) = sobel::on_device(&stream, &picture).unwrap();
    edges[(8, 4)][0] ^= 1;
    assert!(sobel::check(&picture, &edges).unwrap_err().to_string().starts_with("at (8, 4)"));
}

#[test]
fn a_file_that_is_no_whole_picture_is_refused() {
    let whole = png(&Vec::from_iter(0..=255), 16, 16, L8);
    // The end marker in its EXIF data stands for a thumbnail's.
    let photograph = jpeg(b"\xff\xd9");
    let mut huge = photograph.clone();
    let frame = huge.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    huge[frame + 5..frame + 9].fill(0xff);
    for (bytes, words) in [
        (&b""[..], "the file is empty"),
        (b"Dear diary", "in.png`: it is not a PNG or JPEG picture"),
        (b"GIF89a\x01\0\x01\0", "not a PNG or JPEG"),
        (&whole[..whole.len() - 30], "damaged"),
        (&photograph[..photograph.len() - 6], "cut short"),
        (&huge, "65535 x 65535 pixels, and the limits are"),
    ] {
        let folder = Folder::with("in.png", bytes);
        fs::write(folder.0.path().join("out.png"), "yesterday's").unwrap();
        folder.refuses("in.png", "out.png", words);
    }
    let folder = Folder::with("in.png", &whole);
    folder.refuses("absent.png", "in.png", "absent.png`: No such file");
    folder.refuses(".", "out.png", "Is a directory");
}

#[test]
fn the_output_never_replaces_the_input() {
    let folder = Folder::with("in.png", &png(&[1, 2], 2, 1, L8));
    let path = |name| folder.0.path().join(name);
    symlink("in.png", path("soft.png")).unwrap();
    fs::hard_link(path("in.png"), path("hard.png")).unwrap();
    for output in ["in.png", "./in.png", "soft.png", "hard.png"] {
        folder.refuses("in.png", output, "it is the input");
    }

    fs::write(path("other.jpg"), jpeg(b"")).unwrap();
    folder.refuses("in.png", "other.jpg", "must end in `.png`");
    folder.refuses("in.png", "absent/out.png", "its folder does not exist");
    fs::write(path("old.png"), "yesterday's").unwrap();
    fs::set_permissions(path("old.png"), fs::Permissions::from_mode(0o444)).unwrap();
    folder.refuses("in.png", "old.png", "read-only");

    fs::set_permissions(path("old.png"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("old.png", path("link.png")).unwrap();
    assert_eq!(*folder.run("in.png", "link.png").unwrap().grey, [4 * 257; 2]);
    assert!(path("link.png").is_symlink());
    assert_eq!(fs::metadata(path("old.png")).unwrap().permissions().mode() & 0o777, 0o600);
}
