//! Disassemblers' listings.

use expect_test::expect;

use super::{Fixture, check};
use crate::editor::{Indent, Paragraph};

const LOOP: &str = "
0000000000001900 <ns::f(int)>:
 s_nop 0          // 000000001900: BF800000
 s_nop 1          // 000000001904: BF800001
 s_branch 65534   // 000000001908: BF82FFFE <ns::f(int)+0x4>
 s_branch 9       // 00000000190C: BF820009 <ns::f(int)+0x34>
";

fn at(text: &str) -> String {
    LOOP.replace(text, &format!("$0{text}"))
}

#[test]
fn a_branch_leads_to_its_destination_and_back() {
    let definitions = |it: &Fixture| {
        it.underline(it.editor.definitions(it.cursor).into_iter().map(|at| (at, String::new())))
    };
    for text in ["65534", "+0x4>"] {
        check(
            &at(text),
            definitions,
            expect![[r#"
            main.s:3:  s_nop 1          // 000000001904: BF800001
                       ^^^^^^^
        "#]],
        );
    }
    check(&at("+0x34>"), definitions, expect![""]);
    let branches = |it: &Fixture| {
        it.underline(it.editor.branches_to(it.cursor).into_iter().map(|at| (at, String::new())))
    };
    check(
        &at("s_nop 1"),
        branches,
        expect![[r#"
        main.s:4:  s_branch 65534   // 000000001908: BF82FFFE <ns::f(int)+0x4>
                   ^^^^^^^^^^^^^^
    "#]],
    );
}

#[test]
fn a_hover_beside_an_instruction_tells_its_address_and_destination() {
    let hover = |it: &Fixture| {
        let paragraphs = it.editor.hover(it.cursor).unwrap().paragraphs.into_iter();
        let texts = paragraphs.map(|(Paragraph::Prose(text) | Paragraph::Code(text))| text + "\n");
        texts.filter(|text| text.starts_with("Goes") || text.contains("address")).collect()
    };
    check(
        &at("BF82FFFE"),
        hover,
        expect![[r#"
        Goes to line 3:
        SOPP, 4 bytes at address 0x1908:
    "#]],
    );
    check(
        &at("BF820009"),
        hover,
        expect![[r#"
        Goes to code that the listing does not show.
        SOPP, 4 bytes at address 0x190c:
    "#]],
    );
}

#[test]
fn headings_are_the_outline_and_nothing_is_formatted() {
    let outline = |it: &Fixture| {
        assert!(it.editor.format(0..u32::MAX, Indent::Tab).is_empty());
        it.underline(it.editor.outline().into_iter().map(|item| (item.name_location, item.name.to_owned())))
    };
    check(
        LOOP,
        outline,
        expect![[r#"
        main.s:1: 0000000000001900 <ns::f(int)>:
                                    ^^^^^^^^^^ ns::f(int)
    "#]],
    );
}
