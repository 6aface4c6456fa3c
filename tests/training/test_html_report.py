from matplotlib.figure import Figure

from towerwatch_training.html_report import HtmlReport


def test_users_text_stays_text_and_the_page_needs_nothing_else(tmp_path):
    markup = '"><script>alert(1)</script>'
    report = HtmlReport(markup)
    report.heading(markup)
    report.paragraph(markup)
    report.warning(markup)
    report.table([markup], [[markup]])
    report.figure(Figure(figsize=(1, 1)), markup)
    report.write(tmp_path / "report.html")

    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 9
    assert 'src="data:image/png;base64,' in page
    assert "http" not in page.split("base64,")[0]
