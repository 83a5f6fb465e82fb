// Runs a static method for samebits, by reflection. reflection.py describes the arguments, which
// here come after the path of the assembly.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.Serialization;

static class SamebitsHarness {
    const BindingFlags Any = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly;
    const int Deepest = 8;
    static readonly Dictionary<Type, string> Words = new Dictionary<Type, string> {
        [typeof(float)] = "f32", [typeof(double)] = "f64", [typeof(sbyte)] = "i8", [typeof(byte)] = "u8",
        [typeof(short)] = "i16", [typeof(ushort)] = "u16", [typeof(char)] = "u16", [typeof(int)] = "i32",
        [typeof(uint)] = "u32", [typeof(long)] = "i64", [typeof(ulong)] = "u64", [typeof(bool)] = "bool",
    };

    // The lengths of the arrays in a row, in the order that they are met, and how many have been.
    static int[] lengths;
    static int met;
    // In place of the inputs: the value of every one of them.
    static int? sample;
    static BinaryReader input;
    static BinaryWriter output;

    static void Main(string[] args) {
        try {
            if (args[0] == "math") ServeMath();
            else if (args[1] == "list") List(Load(args[0]), File.ReadAllLines(args[2]), args[3], args[4]);
            else Call(Load(args[0]), args.Skip(1).ToArray());
        } catch (Exception thrown) {
            while (thrown.InnerException != null) thrown = thrown.InnerException;
            var frame = (new StackTrace(thrown, true).GetFrames() ?? new StackFrame[0]).FirstOrDefault(each => each.GetFileLineNumber() > 0);
            string place = frame == null ? "" : $" ({Path.GetFileName(frame.GetFileName())}:{frame.GetFileLineNumber()})";
            Console.Error.WriteLine($"{thrown.GetType().Name}: {thrown.Message}{place}");
            Environment.Exit(1);
        }
        Environment.Exit(0);
    }

    // The first of the paths is the port's assembly, and the others are what it refers to.
    static Assembly Load(string paths) {
        return paths.Split(Path.PathSeparator).Select(Assembly.LoadFrom).ToList()[0];
    }

    // Each function is called as a port calls it, and not by reflection: Mono turns a call of
    // Math.Sin into the x87's own instruction, whose results are not those of the library.
    static void ServeMath() {
        for (string line; (line = Console.ReadLine()) != null; ) {
            string[] words = line.Split(',');
            long[] bits = words.Skip(2).Select(long.Parse).ToArray();
            if (words[0] == "MathF") {
                float[] given = bits.Select(each => BitConverter.ToSingle(BitConverter.GetBytes(each), 0)).ToArray();
                float result = OfFloats(words[1] + given.Length, given[0], given.Last());
                Console.WriteLine(BitConverter.ToUInt32(BitConverter.GetBytes(result), 0));
            } else {
                double[] given = bits.Select(BitConverter.Int64BitsToDouble).ToArray();
                double result = OfDoubles(words[1] + given.Length, given[0], given.Last());
                Console.WriteLine(BitConverter.DoubleToInt64Bits(result).ToString(CultureInfo.InvariantCulture));
            }
        }
    }

    static double OfDoubles(string name, double a, double b) {
        switch (name) {
            case "Sin1": return Math.Sin(a);
            case "Cos1": return Math.Cos(a);
            case "Tan1": return Math.Tan(a);
            case "Asin1": return Math.Asin(a);
            case "Acos1": return Math.Acos(a);
            case "Atan1": return Math.Atan(a);
            case "Sinh1": return Math.Sinh(a);
            case "Cosh1": return Math.Cosh(a);
            case "Tanh1": return Math.Tanh(a);
            case "Exp1": return Math.Exp(a);
            case "Log1": return Math.Log(a);
            case "Log101": return Math.Log10(a);
            case "Cbrt1": return Math.Cbrt(a);
            case "Pow2": return Math.Pow(a, b);
            case "Atan22": return Math.Atan2(a, b);
            case "Log2": return Math.Log(a, b);
            case "IEEERemainder2": return Math.IEEERemainder(a, b);
            default: throw new NotSupportedException(name);
        }
    }

    static float OfFloats(string name, float a, float b) {
        switch (name) {
            case "Sin1": return MathF.Sin(a);
            case "Cos1": return MathF.Cos(a);
            case "Tan1": return MathF.Tan(a);
            case "Asin1": return MathF.Asin(a);
            case "Acos1": return MathF.Acos(a);
            case "Atan1": return MathF.Atan(a);
            case "Sinh1": return MathF.Sinh(a);
            case "Cosh1": return MathF.Cosh(a);
            case "Tanh1": return MathF.Tanh(a);
            case "Exp1": return MathF.Exp(a);
            case "Log1": return MathF.Log(a);
            case "Log101": return MathF.Log10(a);
            case "Cbrt1": return MathF.Cbrt(a);
            case "Pow2": return MathF.Pow(a, b);
            case "Atan22": return MathF.Atan2(a, b);
            case "Log2": return MathF.Log(a, b);
            case "IEEERemainder2": return MathF.IEEERemainder(a, b);
            default: throw new NotSupportedException(name);
        }
    }

    static Type Plain(Type type) { return type.IsByRef ? type.GetElementType() : type; }

    static string Key(MethodInfo method) {
        return $"{method.Name}({string.Join(",", method.GetParameters().Select(each => each.ParameterType.Name))})";
    }

    static IEnumerable<Type> Types(Assembly assembly) {
        try { return assembly.GetTypes(); }
        catch (ReflectionTypeLoadException partly) { return partly.Types.Where(each => each != null); }
    }

    // A tuple's names are in an attribute of the parameter or of the result.
    static IList<string> Labels(ParameterInfo holder) {
        var found = holder.CustomAttributes.FirstOrDefault(each => each.AttributeType.Name == "TupleElementNamesAttribute");
        var names = found?.ConstructorArguments[0].Value as IEnumerable<CustomAttributeTypedArgument>;
        return names?.Select(each => (string)each.Value).ToList();
    }

    static void List(Assembly assembly, string[] wanted, string name, string path) {
        var found = new List<string>();
        foreach (var type in Types(assembly).Where(each => !each.FullName.Contains("<"))) {
            if (wanted.Length > 0 && !("." + type.FullName.Replace('+', '.')).EndsWith("." + wanted[0])) continue;
            foreach (var method in type.GetMethods(Any | BindingFlags.Static | BindingFlags.Instance)) {
                if (method.Name != name || method.ContainsGenericParameters) {
                    found.Add($"[\"{type.FullName}\",\"{method.Name}\",false,[],null]");
                    continue;
                }
                var parameters = method.GetParameters().Select(each => {
                    string mode = each.IsOut ? "out" : each.ParameterType.IsByRef && !each.IsIn ? "ref" : "";
                    return $"[\"{each.Name}\",\"{mode}\",{Shape(Plain(each.ParameterType), null, 0, Labels(each))}]";
                });
                string result = method.ReturnType == typeof(void) ? "null" : Shape(method.ReturnType, null, 0, Labels(method.ReturnParameter));
                found.Add($"[\"{type.FullName}\",\"{Key(method)}\",{(method.IsStatic ? "true" : "false")},[{string.Join(",", parameters)}],{result}]");
            }
        }
        File.WriteAllText(path, $"[{string.Join(",", found)}]");
    }

    static readonly Dictionary<Type, FieldInfo[]> knownFields = new Dictionary<Type, FieldInfo[]>();

    static FieldInfo[] Fields(Type type) {
        if (type == null) return new FieldInfo[0];
        if (!knownFields.ContainsKey(type)) {
            var own = type.GetFields(Any | BindingFlags.Instance).OrderBy(each => each.MetadataToken);
            knownFields[type] = Fields(type.BaseType).Concat(own).ToArray();
        }
        return knownFields[type];
    }

    // An array has the length of the value's, or 0 if there is no value.
    static string Shape(Type type, object value, int depth, IList<string> labels) {
        if (type.IsEnum) type = Enum.GetUnderlyingType(type);
        if (Words.ContainsKey(type)) return $"\"{Words[type]}\"";
        if (type.IsArray && type.GetArrayRank() == 1) {
            int length = value == null ? 0 : ((Array)value).Length;
            return $"[\"array\",{Shape(type.GetElementType(), length == 0 ? null : ((Array)value).GetValue(0), depth + 1, null)},{length}]";
        }
        bool isTuple = type.Name.StartsWith("ValueTuple`");
        bool isBuiltIn = type.Namespace == "System" || (type.Namespace ?? "").StartsWith("System.Coll");
        if (depth > Deepest || type.IsAbstract || type.IsArray || type.IsPointer || (isBuiltIn && !isTuple)) {
            return $"[\"other\",\"a {type.Name}\"]";
        }
        var members = Fields(type).Select((each, at) => {
            // An automatic property's field is named <Name>k__BackingField.
            string name = isTuple ? labels?.ElementAtOrDefault(at) ?? $"{at}" : each.Name.TrimStart('<').Split('>')[0];
            return $"[\"{name}\",{Shape(each.FieldType, value == null ? null : each.GetValue(value), depth + 1, null)}]";
        });
        return $"[\"record\",[{string.Join(",", members)}]]";
    }

    static object Read(Type type) {
        if (type.IsEnum) return Enum.ToObject(type, Read(Enum.GetUnderlyingType(type)));
        if (sample != null && type.IsPrimitive) return Convert.ChangeType(sample.Value, type);
        switch (Type.GetTypeCode(type)) {
            case TypeCode.Single: return input.ReadSingle();
            case TypeCode.Double: return input.ReadDouble();
            case TypeCode.SByte: return input.ReadSByte();
            case TypeCode.Byte: return input.ReadByte();
            case TypeCode.Int16: return input.ReadInt16();
            case TypeCode.UInt16: return input.ReadUInt16();
            case TypeCode.Char: return (char)input.ReadUInt16();
            case TypeCode.Int32: return input.ReadInt32();
            case TypeCode.UInt32: return input.ReadUInt32();
            case TypeCode.Int64: return input.ReadInt64();
            case TypeCode.UInt64: return input.ReadUInt64();
            case TypeCode.Boolean: return input.ReadByte() != 0;
        }
        if (type.IsArray) {
            var array = Array.CreateInstance(type.GetElementType(), lengths[met++]);
            for (int at = 0; at < array.Length; at++) array.SetValue(Read(type.GetElementType()), at);
            return array;
        }
        object made = FormatterServices.GetUninitializedObject(type);
        foreach (var each in Fields(type)) each.SetValue(made, Read(each.FieldType));
        return made;
    }

    static void Write(Type type, object value) {
        if (value == null) throw new InvalidDataException("a result is null");
        switch (Type.GetTypeCode(type)) {
            case TypeCode.Single: output.Write((float)value); return;
            case TypeCode.Double: output.Write((double)value); return;
            case TypeCode.SByte: output.Write((sbyte)value); return;
            case TypeCode.Byte: output.Write((byte)value); return;
            case TypeCode.Int16: output.Write((short)value); return;
            case TypeCode.UInt16: output.Write((ushort)value); return;
            case TypeCode.Char: output.Write((ushort)(char)value); return;
            case TypeCode.Int32: output.Write((int)value); return;
            case TypeCode.UInt32: output.Write((uint)value); return;
            case TypeCode.Int64: output.Write((long)value); return;
            case TypeCode.UInt64: output.Write((ulong)value); return;
            case TypeCode.Boolean: output.Write((bool)value); return;
        }
        if (!type.IsArray) {
            foreach (var each in Fields(type)) Write(each.FieldType, each.GetValue(value));
            return;
        }
        int length = ((Array)value).Length, wanted = lengths[met++];
        if (length != wanted) throw new InvalidDataException($"a result has {length} elements, and not {wanted}");
        foreach (object each in (Array)value) Write(type.GetElementType(), each);
    }

    static object[] Arguments(ParameterInfo[] parameters) {
        met = 0;
        return parameters.Select(each => each.IsOut ? null : Read(Plain(each.ParameterType))).ToArray();
    }

    static void Describe(MethodInfo method, string samples, string path) {
        var parameters = method.GetParameters();
        Exception failure = null;
        foreach (string each in samples.Split(',')) {
            sample = int.Parse(each);
            try {
                object[] given = Arguments(parameters);
                object result = method.Invoke(null, given);
                var shapes = parameters.Where(one => one.IsOut).Select(one => Shape(Plain(one.ParameterType), given[one.Position], 0, Labels(one)));
                string first = method.ReturnType == typeof(void) ? "null" : Shape(method.ReturnType, result, 0, Labels(method.ReturnParameter));
                File.WriteAllText(path, $"[{string.Join(",", new[] { first }.Concat(shapes))}]");
                return;
            } catch (TargetInvocationException thrown) {
                failure = failure ?? thrown;
            }
        }
        throw failure;
    }

    static void Call(Assembly assembly, string[] args) {
        var method = assembly.GetType(args[1], true).GetMethods(Any | BindingFlags.Static).First(each => Key(each) == args[2]);
        lengths = args[3].Split(',').Skip(1).Select(int.Parse).ToArray();
        if (args[0] == "describe") {
            Describe(method, args[5], args[6]);
            return;
        }
        System.Runtime.CompilerServices.RuntimeHelpers.RunClassConstructor(method.DeclaringType.TypeHandle);
        var parameters = method.GetParameters();
        input = new BinaryReader(new MemoryStream(File.ReadAllBytes(args[5])));
        output = new BinaryWriter(new FileStream(args[6], FileMode.Create, FileAccess.Write, FileShare.ReadWrite, 1 << 16));
        for (int row = int.Parse(args[7]); row > 0; row--) {
            object[] given = Arguments(parameters);
            object result = method.Invoke(null, given);
            if (method.ReturnType != typeof(void)) Write(method.ReturnType, result);
            for (int at = 0; at < given.Length; at++) {
                if (args[4][at + 1] == '1') Write(Plain(parameters[at].ParameterType), given[at]);
            }
            output.Flush();
        }
    }
}
