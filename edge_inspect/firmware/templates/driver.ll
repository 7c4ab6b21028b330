@fixed_planes = internal constant [{{ fixed_planes | length }} x i8] c"{{ fixed_planes | escaped }}", align 4

declare i32 @make_luma(ptr, ptr, ptr, ptr, i64)
declare i32 @run_step(ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr, i64, i64)
declare i32 @read_report(ptr, ptr, ptr, ptr, ptr)

{% for op, fields in routines.items() %}
{% for field in fields if not field.shared %}
{% set kind = "i%d" % field.stored_bits %}
@{{ op }}.{{ field.record }}{{ field.offset }} = internal unnamed_addr constant [{{ field.values | length }} x {{ kind }}]
    [{{ kind }} {{ field.values | join(", " ~ kind ~ " ") }}]
{% endfor %}

define internal void @{{ op }}(i32 %turn, ptr noalias %constants, ptr noalias align 4 %work, ptr noalias %luma,
    ptr noalias %frame) noinline nounwind {
  %unused = alloca ptr
  %step = alloca [{{ layout.steps.itemsize }} x i8], align 8
  %planes = alloca [{{ plane_bytes }} x i8], align 8
  {% for field in fields %}
  {% set name = field.record ~ field.offset %}
  %{{ name }} = getelementptr i8, ptr %{{ field.record }}, i32 {{ field.offset }}
  {% if field.shared %}
  store i{{ field.bits }} {{ field.values[0] }}, ptr %{{ name }}
  {% else %}
  %{{ name }}.place = getelementptr inbounds i{{ field.stored_bits }}, ptr @{{ op }}.{{ name }}, i32 %turn
  %{{ name }}.stored = load i{{ field.stored_bits }}, ptr %{{ name }}.place
  %{{ name }}.value = {{ "bitcast" if field.stored_bits == field.bits else "sext" }} i{{ field.stored_bits }} %{{ name }}.stored to i{{ field.bits }}
  store i{{ field.bits }} %{{ name }}.value, ptr %{{ name }}
  {% endif %}
  {% endfor %}
  call i32 @run_step(ptr %unused, ptr %unused, ptr %luma, ptr %frame, ptr %step, ptr %planes, ptr %constants, ptr %work,
      i64 {{ layout.width }}, i64 {{ layout.height }})
  ret void
}

{% endfor %}
define void @{{ symbol }}(ptr %frame, ptr %constants, ptr %work, ptr %result) nounwind {
  %unused = alloca ptr
  {% if layout.colour %}
  %luma = getelementptr i16, ptr %work, i32 {{ layout.work_cells }}
  call i32 @make_luma(ptr %unused, ptr %unused, ptr %frame, ptr %luma, i64 {{ layout.width * layout.height }})
  {% else %}
  %luma = getelementptr i8, ptr %frame, i32 0
  {% endif %}
  {% for op, turn in calls %}
  call void @{{ op }}(i32 {{ turn }}, ptr %constants, ptr %work, ptr %luma, ptr %frame)
  {% endfor %}
  call i32 @read_report(ptr %unused, ptr %unused, ptr @fixed_planes, ptr %work, ptr %result)
  ret void
}
