//! Reads a PNG or JPEG file as shades of grey, and writes those as a PNG file.

use std::fs::{self, File, Permissions};
use std::io::{BufWriter, Cursor, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use image::codecs::png::PngEncoder;
use image::{ColorType, DynamicImage, ImageBuffer, ImageDecoder, ImageFormat, ImageReader, Luma};
use tempfile::NamedTempFile;

/// A small file can claim any size, so one past these is refused before it is decoded.
const MAX_PIXELS: u64 = 1 << 30;
const LONGEST_SIDE: u32 = 1 << 24;

/// Shades from 0 for black to 65,535 for white.
pub type Grey = ImageBuffer<Luma<u16>, Vec<u16>>;

pub struct Picture {
    pub grey: Grey,
    /// Whether its file has 16 bits for each sample, and not 8 or fewer.
    pub is_16_bit: bool,
}

impl Picture {
    /// Reads a file by what it holds, whatever its name, and turns it upright as its EXIF data says.
    pub fn read(path: &Path) -> Result<Self> {
        decode(path).with_context(|| format!("can't read `{}`", path.display()))
    }
}

fn decode(path: &Path) -> Result<Picture> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    // The signature comes first, so that a large file of another kind is not read to its end.
    (&mut file).take(32).read_to_end(&mut bytes)?;
    let format = match image::guess_format(&bytes) {
        Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => format,
        _ if bytes.is_empty() => bail!("the file is empty"),
        _ => bail!("it is not a PNG or JPEG picture"),
    };
    file.read_to_end(&mut bytes)?;
    ensure!(format != ImageFormat::Jpeg || has_jpeg_end(&bytes), "the picture is cut short");

    let damaged = "the picture is damaged, or of a kind that is not supported";
    let reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut decoder = reader.into_decoder().context(damaged)?;
    let (width, height) = decoder.dimensions();
    let colour = decoder.color_type();
    ensure!(
        u64::from(width) * u64::from(height) <= MAX_PIXELS && width.max(height) <= LONGEST_SIDE,
        "it has {width} x {height} pixels, and the limits are {MAX_PIXELS} in all and \
         {LONGEST_SIDE} along a side"
    );
    let orientation = decoder.orientation().context(damaged)?;
    let mut samples = vec![0; decoder.total_bytes() as usize];
    decoder.read_image(&mut samples).context(damaged)?;

    let pixels = samples.chunks_exact(colour.bytes_per_pixel().into());
    let shades = pixels.map(|pixel| shade(pixel, colour)).collect();
    let mut grey = DynamicImage::from(Grey::from_raw(width, height, shades).context(damaged)?);
    grey.apply_orientation(orientation);
    Ok(Picture { grey: grey.into_luma16(), is_16_bit: is_16_bit(colour) })
}

/// Whether a JPEG file reaches its end marker. The decoder would make up the rest of one that does not.
fn has_jpeg_end(mut rest: &[u8]) -> bool {
    loop {
        rest = match rest {
            [0xff, 0xd9, ..] => return true,
            // A segment has a length, and may hold a thumbnail with an end marker of its own.
            [0xff, 0xc0..=0xcf | 0xda..=0xfe, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([*high, *low]))..).unwrap_or_default()
            }
            [_, after @ ..] => after,
            [] => return false,
        };
    }
}

fn is_16_bit(colour: ColorType) -> bool {
    colour.bytes_per_pixel() == 2 * colour.channel_count()
}

/// A pixel's luma, by the weights of Rec. 709. Where it is transparent, a middle grey shows through,
/// against which both a black drawing and a white one have edges.
fn shade(pixel: &[u8], colour: ColorType) -> u16 {
    const WHITE: u32 = u16::MAX as u32;
    let sample = |channel: usize| match is_16_bit(colour) {
        true => u32::from(u16::from_ne_bytes([pixel[2 * channel], pixel[2 * channel + 1]])),
        false => u32::from(pixel[channel]) * 257,
    };
    let luma = match colour.has_color() {
        true => (2126 * sample(0) + 7152 * sample(1) + 722 * sample(2) + 5000) / 10_000,
        false => sample(0),
    };
    let last = usize::from(colour.channel_count()) - 1;
    let alpha = if colour.has_alpha() { sample(last) } else { WHITE };
    ((luma * alpha + WHITE / 2 * (WHITE - alpha)) / WHITE) as u16
}

/// An unfinished PNG file. An existing file of its name is kept until the new one is complete.
pub struct Output {
    path: PathBuf,
    draft: NamedTempFile,
}

impl Output {
    /// Fails if `path` can't be written, or is the `input`.
    pub fn new(path: &Path, input: Option<&Path>) -> Result<Self> {
        Self::prepare(path, input).with_context(|| format!("can't write `{}`", path.display()))
    }

    fn prepare(path: &Path, input: Option<&Path>) -> Result<Self> {
        let is_png = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("png"));
        ensure!(is_png, "the output is a PNG picture, so its name must end in `.png`");
        // The umask applies to this, as it does to any new file.
        let (mut path, mut permissions) = (path.to_owned(), Permissions::from_mode(0o666));
        if let Ok(old) = fs::metadata(&path) {
            let input = input.map(fs::metadata).transpose()?;
            let is_input = input.is_some_and(|of| (of.dev(), of.ino()) == (old.dev(), old.ino()));
            ensure!(!is_input, "it is the input, which would be lost");
            ensure!(old.is_file(), "it is not a file");
            ensure!(!old.permissions().readonly(), "it is read-only");
            (path, permissions) = (path.canonicalize()?, old.permissions());
        }
        let folder = path.with_file_name(".");
        ensure!(folder.is_dir(), "its folder does not exist");
        let draft = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
        Ok(Self { path, draft })
    }

    /// Writes the picture, and gives the file's path.
    pub fn write(self, Picture { grey, is_16_bit }: Picture) -> Result<PathBuf> {
        let Self { path, draft } = self;
        let write = || -> Result<()> {
            let mut file = BufWriter::new(draft.as_file());
            if is_16_bit {
                grey.write_with_encoder(PngEncoder::new(&mut file))?;
            } else {
                let bytes = grey.iter().map(|&shade| ((u32::from(shade) + 128) / 257) as u8);
                image::GrayImage::from_raw(grey.width(), grey.height(), bytes.collect())
                    .expect("there is a byte for each pixel")
                    .write_with_encoder(PngEncoder::new(&mut file))?;
            }
            file.flush()?;
            drop(file);
            draft.as_file().sync_all()?;
            Ok(draft.persist(&path).map(drop)?)
        };
        write().with_context(|| format!("can't write `{}`", path.display()))?;
        Ok(path)
    }
}
