{% macro at(box) %}HPOS="{{ box[0] }}" VPOS="{{ box[1] }}" WIDTH="{{ box[2] - box[0] }}" HEIGHT="{{ box[3] - box[1] }}"{% endmacro %}
<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
<Description>
<MeasurementUnit>pixel</MeasurementUnit>
<sourceImageInformation><fileName>{{ name }}</fileName></sourceImageInformation>
<Processing ID="ocr"><processingSoftware><softwareName>docclean</softwareName><softwareVersion>{{ version }}</softwareVersion></processingSoftware></Processing>
</Description>
<Layout>
{% for page in pages %}
<Page ID="page_{{ page.number }}" PHYSICAL_IMG_NR="{{ page.number }}" WIDTH="{{ page.width }}" HEIGHT="{{ page.height }}">
<PrintSpace {{ at((0, 0, page.width, page.height)) }}>
  {% for block in page.blocks %}
<TextBlock ID="block_{{ page.number }}_{{ loop.index }}" {{ at(block.box) }}{{ {"LANG": page.language or none} | xmlattr }}>
    {% for line in block.lines %}
    {% set runs_on = loop.nextitem is defined and line.words[-1].whole and line.words[-1].whole == loop.nextitem.words[0].whole %}
<TextLine {{ at(line.box) }}>
      {% for word in line.words %}
      {% set is_first_half = loop.last and runs_on %}
<String CONTENT="{{ word.text[:-1] if is_first_half else word.text }}" {{ at(word.box) }} WC="{{ (word.confidence / 100) | round(3) }}"{% if word.whole %} SUBS_TYPE="HypPart{{ 1 if is_first_half else 2 }}" SUBS_CONTENT="{{ word.whole }}"{% endif %}/>
        {% if is_first_half %}
<HYP CONTENT="{{ word.text[-1] }}"/>
        {% elif not loop.last and (word.text ~ " " ~ loop.nextitem.text) in line.text %}
<SP/>
        {% endif %}
      {% endfor %}
</TextLine>
    {% endfor %}
</TextBlock>
  {% endfor %}
</PrintSpace>
</Page>
{% endfor %}
</Layout>
</alto>
