{# One frame from start to end. Each op in use gets its own copy of `run_step`, in which the fields that its steps
   share are constants. LLVM then drops the other ops. #}
@planes = internal constant [{{ planes | length }} x i8] c"{{ planes | escaped }}", align 4
@steps = internal constant [{{ steps | length }} x i8] c"{{ steps | escaped }}", align 4

declare i32 @make_luma(ptr, ptr, ptr, ptr, i64)
declare i32 @run_step(ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr, i64, i64)
declare i32 @read_report(ptr, ptr, ptr, ptr, ptr)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)

{% for op, shared in routines.items() %}
define internal void @{{ op }}(ptr %stored, ptr noalias %frame, ptr noalias %luma,
    ptr noalias align 2 %constants, ptr noalias align 4 %work) noinline nounwind {
  %unused = alloca ptr
  %step = alloca [{{ step_bytes }} x i8], align 4
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %step, ptr align 2 %stored, i32 {{ step_bytes }}, i1 false)
  {% for offset, bits, value in shared %}
  %field{{ offset }} = getelementptr i8, ptr %step, i32 {{ offset }}
  store i{{ bits }} {{ value }}, ptr %field{{ offset }}, align 1
  {% endfor %}
  call i32 @run_step(ptr %unused, ptr %unused, ptr %luma, ptr %frame, ptr %step, ptr @planes, ptr %constants, ptr %work,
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
  {% for op in calls %}
  call void @{{ op }}(ptr getelementptr (i8, ptr @steps, i32 {{ loop.index0 * step_bytes }}),
      ptr %frame, ptr %luma, ptr %constants, ptr %work)
  {% endfor %}
  call i32 @read_report(ptr %unused, ptr %unused, ptr @planes, ptr %work, ptr %result)
  ret void
}
