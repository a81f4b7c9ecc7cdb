//! Running the command in an empty folder, reading its pictures, and small assets to draw.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

pub const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data");

pub struct Studio(TempDir);

/// RGB, by row and then column.
#[derive(PartialEq)]
pub struct Image(pub Vec<Vec<[u8; 3]>>);

impl Studio {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn files(&self) -> Vec<String> {
        let names = fs::read_dir(self.path("")).unwrap().map(|entry| entry.unwrap().file_name());
        let mut names = Vec::from_iter(names.map(|name| name.into_string().unwrap()));
        names.sort();
        names
    }

    /// `cavalcade render`, on `input` if there is one, with flags that are split at spaces.
    pub fn command(&self, input: Option<&str>, flags: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cavalcade"));
        command.current_dir(self.path("")).arg("render").args(input).args(flags.split_whitespace());
        command
    }

    /// The exit code and standard error.
    pub fn run(&self, input: Option<&str>, flags: &str) -> (Option<i32>, String) {
        let output = self.command(input, flags).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    }

    /// A picture of 96 by 96, and any warnings.
    pub fn still(&self, input: &str, flags: &str) -> (Image, String) {
        let (code, warnings) = self.run(Some(input), &format!("--size 96x96 -o out.png {flags}"));
        assert_eq!(code, Some(0), "{input}: {warnings}");
        (self.png("out.png"), warnings)
    }

    /// Each frame of 96 by 96, with its delay in hundredths of a second.
    pub fn film(&self, input: &str, flags: &str) -> Vec<(Image, u16)> {
        let outcome = self.run(Some(input), &format!("--size 96x96 -o out.gif {flags}"));
        assert_eq!(outcome, (Some(0), String::new()));
        let mut options = gif::DecodeOptions::new();
        options.set_color_output(gif::ColorOutput::RGBA);
        let frames = options.read_info(File::open(self.path("out.gif")).unwrap()).unwrap();
        let frames = frames.into_iter().map(Result::unwrap);
        frames.map(|frame| (Image::new(&frame.buffer, 96, 4), frame.delay)).collect()
    }

    pub fn png(&self, name: &str) -> Image {
        let image = image::open(self.path(name)).unwrap().into_rgb8();
        Image::new(&image, image.width() as usize, 3)
    }

    /// Writes `shapes.bin`, and returns a document with a red and a blue square in the XY plane,
    /// from -1 to 1. Nodes 0 and 1 carry them rigidly, and their vertices also name joint 0 of a
    /// skin.
    pub fn squares(&self) -> Value {
        let corners = [[-1.0_f32, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
        let positions = corners.map(|[x, y]| [x, y, 0.0]);
        let uvs = corners.map(|[x, y]| [(1.0 + x) / 2.0, (1.0 - y) / 2.0]);
        let views: [(&[u8], _, _, _); 5] = [
            (bytemuck::bytes_of(&positions), "VEC3", 5126, 4),
            (bytemuck::bytes_of(&uvs), "VEC2", 5126, 4),
            (bytemuck::bytes_of(&[[1.0_f32, 0.0, 0.0, 0.0]; 4]), "VEC4", 5126, 4),
            (&[0; 16], "VEC4", 5121, 4),
            (&[0, 1, 2, 0, 2, 3], "SCALAR", 5121, 6),
        ];
        let (mut bytes, mut buffer_views, mut accessors) = (vec![], vec![], vec![]);
        for (view, (data, shape, component, count)) in views.into_iter().enumerate() {
            buffer_views
                .push(json!({"buffer": 0, "byteOffset": bytes.len(), "byteLength": data.len()}));
            accessors.push(json!({"bufferView": view, "type": shape, "componentType": component, "count": count}));
            bytes.extend(data);
        }
        self.write("shapes.bin", &bytes);

        let attributes = json!({"POSITION": 0, "TEXCOORD_0": 1, "WEIGHTS_0": 2, "JOINTS_0": 3});
        let mesh = |material| json!({"primitives": [{"attributes": attributes, "indices": 4, "material": material}]});
        let paint = |rgba: [u8; 4]| json!({"pbrMetallicRoughness": {"baseColorFactor": rgba}});
        json!({
            "asset": {"version": "2.0"},
            "nodes": [{"mesh": 0}, {"mesh": 1}],
            "meshes": [mesh(0), mesh(1)],
            "materials": [paint([1, 0, 0, 1]), paint([0, 0, 1, 1])],
            "accessors": accessors,
            "bufferViews": buffer_views,
            "buffers": [{"uri": "shapes.bin", "byteLength": bytes.len()}],
        })
    }

    /// A document seen from the front, against the sky.
    pub fn head_on(&self, document: &Value) -> (Image, String) {
        self.write("shapes.gltf", document.to_string());
        self.still("shapes.gltf", "--azimuth 0 --elevation 0 --no-ground")
    }
}

impl Image {
    fn new(bytes: &[u8], width: usize, channels: usize) -> Self {
        let row = |row: &[u8]| row.chunks(channels).map(|it| [it[0], it[1], it[2]]).collect();
        Self(bytes.chunks(width * channels).map(row).collect())
    }

    /// The column and row of each pixel that passes a test.
    pub fn find(&self, wanted: impl Fn([u8; 3]) -> bool) -> Vec<(usize, usize)> {
        let all = (0..self.0.len()).flat_map(|y| (0..self.0[y].len()).map(move |x| (x, y)));
        all.filter(|&(x, y)| wanted(self.0[y][x])).collect()
    }
}

pub fn is_red([red, green, blue]: [u8; 3]) -> bool {
    red / 2 > green.max(blue)
}

pub fn is_blue([red, green, blue]: [u8; 3]) -> bool {
    is_red([blue, green, red])
}

/// Whether a pixel of a picture with no ground shows something other than sky.
pub fn is_figure([.., blue]: [u8; 3]) -> bool {
    blue < 215
}

pub fn corpus(file: &str) -> std::path::PathBuf {
    std::path::Path::new(&std::env::var_os("CAVALCADE_CORPUS").unwrap()).join(file)
}
