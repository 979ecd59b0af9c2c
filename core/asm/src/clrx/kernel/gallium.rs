//! The directives that only `.gallium` has, and the tables and headers of its kernels.

use super::ownership::Usage;
use super::settle::extra_sgprs;
use crate::clrx::Container::Gallium;
use crate::clrx::Setting::{self, *};
use crate::clrx::data::has_next_value;
use crate::clrx::keywords::{choice_of, power_of_two, unsigned, word};
use crate::clrx::{
    Binary, Clrx, ClrxKernel, Config, GalliumArgument, GalliumKey, GalliumType, Part, Semantic,
};
use crate::directives::lists;
use crate::eval::Expr;
use crate::parts::*;

/// The blocks of a kernel's description. Each lasts until the next, or until the section changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Block {
    Arguments,
    Config,
    ProgInfo,
}

/// Whether a directive sets a value for the HSA header alone.
pub(super) fn is_header_only(directive: &str) -> bool {
    const SIZES: &str = ".workgroup_group_segment_size .workitem_private_segment_size .gds_segment_size";
    directive.starts_with(".hsa_") || lists(SIZES, directive)
}

impl Clrx {
    /// `.args`, `.config` or `.proginfo`.
    pub fn open_block(&mut self, parser: &mut Parser, block: Block) -> Parsed<()> {
        self.only_in(parser, &[Gallium])?;
        let index = self.current_kernel(parser)?;
        if !self.is_in_config(parser) {
            let complaint = "cannot follow `.control_directive`; name the kernel again with `.kernel`";
            return Err(parser.refuse_directive(Code::Section, complaint));
        }
        self.sections.block = Some(block);
        let kernel = &mut self.binary.kernels[index];
        kernel.has_config |= block == Block::Config;
        kernel.is_hsa = kernel.has_config;
        kernel.gallium.has_proginfo |= block == Block::ProgInfo;
        if block != Block::Arguments && kernel.has_config && kernel.gallium.has_proginfo {
            return Err(parser.fail_at_head(Code::Descriptor, "a kernel has either `.config` or `.proginfo`"));
        }
        Ok(())
    }

    fn in_block(&mut self, parser: &mut Parser, block: Block, opener: &str) -> Parsed<&mut ClrxKernel> {
        let index = self.current_kernel(parser)?;
        if self.sections.block != Some(block) {
            return Err(
                parser.refuse_directive(Code::Descriptor, &format!("belongs after a kernel's `{opener}`"))
            );
        }
        Ok(&mut self.binary.kernels[index])
    }

    /// `type, size[, [target size][, [alignment][, [sext or zext][, semantic]]]]`. A semantic of the grid can stand
    /// for the type too.
    pub fn gallium_argument(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        const LARGEST: u32 = 1 << 31;
        let kernel = self.in_block(parser, Block::Arguments, ".args")?;
        let types = GalliumType::NAMES.map(|(name, kind)| (name, (kind, Semantic::General)));
        let of_grid =
            Semantic::NAMES[1..3].iter().map(|&(name, semantic)| (name, (GalliumType::Scalar, semantic)));
        let types: Vec<_> = types.into_iter().chain(of_grid).collect();
        let ((kind, mut semantic), span) =
            parser.spanned(|parser| choice_of(parser, "a type of argument", &types))?;
        let size = eval.next_argument(parser, 0..=LARGEST.into(), "the size")? as u32;
        let padded = size.next_multiple_of(4);
        let target_size = if has_next_value(parser) { unsigned(parser, eval)? } else { padded };
        let alignment = match has_next_value(parser) {
            true => power_of_two(parser, eval, 1, LARGEST.into())? as u32,
            false => padded.next_power_of_two(),
        };
        let is_signed =
            has_next_value(parser) && choice_of(parser, "an extension", &[("zext", false), ("sext", true)])?;
        if semantic == Semantic::General && parser.eat(Kind::Comma) {
            semantic = choice_of(parser, "a semantic", &Semantic::NAMES)?;
        }
        let argument = GalliumArgument { span, kind, size, target_size, alignment, is_signed, semantic };
        kernel.gallium.arguments.push(argument);
        Ok(())
    }

    /// `.entry key, value`.
    pub fn gallium_entry(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let most = self.binary.gallium_entries();
        let version = self.binary.llvm_version;
        let entries = &mut self.in_block(parser, Block::ProgInfo, ".proginfo")?.gallium.entries;
        let entry = [unsigned(parser, eval)?, parser.comma().and_then(|()| word(parser, eval))?];
        if entries.len() == most {
            let message = format!("a `.proginfo` has {most} entries where the `.llvm_version` is {version}");
            return Err(parser.fail_at_head(Code::Descriptor, message));
        }
        entries.push(entry);
        Ok(())
    }

    /// `.scratchsym name`: the address of scratch memory, which Mesa writes into the code.
    pub fn scratch_symbol(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        out: &mut Emitter,
    ) -> Parsed<()> {
        self.only_in(parser, &[Gallium])?;
        let ident = eval.name_to_define(parser)?;
        let start = Place { section: self.part(parser, out, (Part::Scratch, None)), offset: 0 };
        let address = eval.defer(Expr::Address(start, Some(ident.name)));
        eval.redefine(parser, ident, address).map(drop)
    }
}

impl Config {
    /// A header's own settings replace counts and sizes, and add to modes and flags.
    fn add_header_only(&mut self, own: &Config) {
        for setting in [Sgprs, Vgprs, UserSgprs, LocalSize, ScratchSize, GdsSize] {
            if let Some(span) = own.span(setting) {
                self.state(setting, own[setting], span);
            }
        }
        for setting in [Rsrc1, Rsrc2, Exceptions, Privileged, DebugMode, Dx10Clamp, IeeeMode, GroupInfo] {
            self.set(setting, self[setting] | own[setting]);
        }
        self.set(FloatMode, self[FloatMode] | own.get(FloatMode).unwrap_or(Setting::USUAL_FLOAT_MODE));
        self.set(Priority, self[Priority].max(own[Priority]));
        if let Some(groups) = self.get(GroupDimensions) {
            let items = |config: &Config| config.get(ItemDimensions).unwrap_or(config[GroupDimensions]);
            self.set(ItemDimensions, items(self) | items(own));
            self.set(GroupDimensions, groups | own[GroupDimensions]);
        }
    }

    /// Without an HSA header, Mesa puts the address of the arguments in `s[0:1]`.
    pub(super) fn pass_arguments_in_first_sgprs(&mut self, argument_bytes: u64, user_sgprs: u64) {
        self.set(KernargPtr, (user_sgprs >= 2).into());
        self.set(KernargSize, argument_bytes);
    }

    fn settle_gallium_words(&mut self, binary: &Binary) {
        self.settle_resource_words(binary, self[Sgprs].max(1), self[LocalSize]);
    }

    /// The table of a configuration whose counts are settled.
    fn gallium_table(mut self, binary: &Binary) -> Vec<[u32; 2]> {
        self.settle_gallium_words(binary);
        let entries = [
            (GalliumKey::Rsrc1, self[Rsrc1]),
            (GalliumKey::Rsrc2, self[Rsrc2]),
            (GalliumKey::ScratchRing, (64 * self[ScratchSize]).div_ceil(1024) << 12),
            (GalliumKey::SpilledSgprs, self[SpilledSgprs]),
            (GalliumKey::SpilledVgprs, self[SpilledVgprs]),
        ];
        entries[..binary.gallium_entries()].iter().map(|&(key, value)| [key as u32, value as u32]).collect()
    }
}

impl ClrxKernel {
    pub(super) fn settle_gallium(&mut self, binary: &Binary, usage: Usage) {
        let config = &mut self.config;
        config.default_to(&[(
            UserSgprs,
            if binary.allows_headers() { config.requested_user_sgprs() } else { 4 },
        )]);
        let flat_scratch = usage.flat_scratch || config.has(FlatScratchInit);
        let extra = extra_sgprs(binary.gpu.family(), flat_scratch, usage.xnack_mask || config.has(Xnack));
        let (sgprs, vgprs) = config.needed(usage, config[UserSgprs]);
        config.default_to(&[
            (Sgprs, (sgprs + extra).min(binary.gpu.architecture().most_sgprs())),
            (Vgprs, vgprs),
        ]);
        self.gallium.entries = config.clone().gallium_table(binary);
        let argument_bytes = self.lay_out_gallium_arguments(binary);
        let config = &mut self.config;
        if binary.allows_headers() {
            config.add_header_only(&self.gallium.header_only.take().unwrap_or_default());
            config.default_machine(binary);
            config.default_sizes(argument_bytes, config[Sgprs], config[Vgprs]);
        } else {
            config.pass_arguments_in_first_sgprs(argument_bytes, config[UserSgprs]);
        }
        config.settle_gallium_words(binary);
    }

    /// Completes the table of a kernel that has no configuration.
    pub(super) fn fill_gallium_table(&mut self, binary: &Binary) {
        const USUAL: [[u32; 2]; 5] = [
            [GalliumKey::Rsrc1 as u32, 0xc_0000],
            [GalliumKey::Rsrc2 as u32, 0x1788],
            [GalliumKey::ScratchRing as u32, 0],
            [0; 2],
            [0; 2],
        ];
        let entries = &mut self.gallium.entries;
        entries.extend(&USUAL[entries.len()..]);
        entries.truncate(binary.gallium_entries());
    }
}
