#version 450
/* Takes time in proportion to its pass's rounds. */
layout(binding = 0) uniform Load { ivec4 rounds; } load;
layout(push_constant) uniform Pass { int number; } pass;
layout(location = 0) out vec4 colour;

void main()
{
    vec2 point = gl_FragCoord.xy / 64;
    for (int i = 0; i < load.rounds[pass.number]; i++)
        point = sin(point.yx * 3 + point);
    colour = vec4(abs(point), pass.number / 3.0, 1);
}
