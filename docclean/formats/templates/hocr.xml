<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
<title>{{ name }}</title>
<meta http-equiv="Content-Type" content="text/html;charset=utf-8"/>
<meta name="ocr-system" content="docclean {{ version }}"/>
<meta name="ocr-capabilities" content="ocr_page ocr_carea ocr_par ocr_line ocrx_word ocrp_wconf ocrp_lang"/>
</head>
<body>
{% for page in pages %}
{% set lines = namespace(count=0) %}
<div class="ocr_page" id="page_{{ page.number }}" lang="{{ page.language }}" title="bbox 0 0 {{ page.width }} {{ page.height }}; ppageno {{ page.number - 1 }}">
  {% for block in page.blocks %}
<div class="ocr_carea" id="block_{{ page.number }}_{{ loop.index }}" title="bbox {{ block.box | join(' ') }}">
<p class="ocr_par" lang="{{ page.language }}" title="bbox {{ block.box | join(' ') }}">
    {% for line in block.lines %}
    {% set lines.count = lines.count + 1 %}
<span class="ocr_line" id="line_{{ page.number }}_{{ lines.count }}" title="bbox {{ line.box | join(' ') }}">
      {% for word in line.words %}
<span class="ocrx_word" title="bbox {{ word.box | join(' ') }}; x_wconf {{ word.confidence | round | int }}"{{ {"data-whole": word.whole} | xmlattr }}>{{ word.text }}</span>
      {% endfor %}
</span>
    {% endfor %}
</p>
</div>
  {% endfor %}
</div>
{% endfor %}
</body>
</html>
