//! The arguments of a kernel of `.amdcl2` or `.amd`.

use crate::program::Span;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClType {
    #[default]
    Void,
    /// The size of an element in bytes, and the number of them.
    Signed(u8, u8),
    Unsigned(u8, u8),
    Float(u8, u8),
    /// With its size.
    Structure(u32),
    Image,
    Sampler,
    Counter,
    Pipe,
    Queue,
    Event,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Local,
    Constant,
    Global,
}

/// The dimensions of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    Line,
    LineArray,
    Buffer,
    #[default]
    Plane,
    PlaneArray,
    Volume,
}

impl Shape {
    /// The name of each one's type, and its name in the metadata of `.amd`.
    pub const NAMES: [(Shape, &str, &str); 6] = [
        (Shape::Line, "image1d", "1D"),
        (Shape::LineArray, "image1d_array", "1DA"),
        (Shape::Buffer, "image1d_buffer", "1DB"),
        (Shape::Plane, "image2d", "2D"),
        (Shape::PlaneArray, "image2d_array", "2DA"),
        (Shape::Volume, "image3d", "3D"),
    ];
}

/// Numbered as the metadata has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    None,
    Read,
    Write,
    Both,
}

#[derive(Clone, Debug, Default)]
pub struct ClArgument {
    pub name: Vec<u8>,
    pub span: Span,
    pub type_name: Vec<u8>,
    /// For a pointer, what it points at.
    pub kind: ClType,
    /// Set for a pointer.
    pub space: Option<Space>,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
    /// An image's qualifier.
    pub access: Access,
    pub shape: Shape,
    /// In `.amd`, the bytes that a constant pointer points at; 0 if they are not known.
    pub buffer_size: u32,
    /// The number of an image or a sampler; in `.amd`, of an image, a buffer or a counter.
    pub resource: Option<u32>,
    pub usage: Access,
}

impl ClArgument {
    /// The size of an element and the number of them, for a number or a vector that is passed by value.
    pub(crate) fn elements(&self) -> Option<(u64, u64)> {
        let (ClType::Signed(size, count) | ClType::Unsigned(size, count) | ClType::Float(size, count)) =
            self.kind
        else {
            return None;
        };
        self.space.is_none().then_some((size.into(), count.into()))
    }

    /// How many resources of its kind and access a kernel can have.
    pub fn resource_count(&self) -> u32 {
        match (self.kind, self.access) {
            (ClType::Image, Access::Read) => 128,
            (ClType::Image, _) => 64,
            _ => 16,
        }
    }
}
