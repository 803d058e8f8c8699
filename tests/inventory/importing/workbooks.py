"""Workbooks from raw XML, for shapes that openpyxl does not write."""

import io
import zipfile

SHEET, STRINGS, STYLES = "xl/worksheets/1.xml", "xl/strings.xml", "xl/styles.xml"
_TYPES = (
    '<Types><Override PartName="/xl/strings.xml" ContentType="a.sharedStrings+xml"/>'
    '<Override PartName="/xl/workbook.xml" ContentType="a.sheet.main+xml"/></Types>'
)


def row(*texts):
    cells = "".join(f'<c t="inlineStr"><is><t>{text}</t></is></c>' for text in texts)
    return f"<row>{cells}</row>"


def parts(rows="", strings="", sheets=1, styles=""):
    listed = '<sheet name="Ports" r:id="a"/>' * sheets
    return {
        "[Content_Types].xml": _TYPES,
        "xl/workbook.xml": f"<workbook><sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": '<r><Relationship Id="a" Target="worksheets/1.xml"/></r>',
        SHEET: f"<worksheet><sheetData>{row('host', 'port')}{rows}</sheetData></worksheet>",
        STRINGS: f"<sst>{strings}</sst>",
        STYLES: f"<styleSheet>{styles}</styleSheet>",
    }


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)  # With no time in it.
    return file.getvalue()


def workbook(*arguments, **options):
    return zipped(parts(*arguments, **options))
