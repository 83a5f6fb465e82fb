import java.io.*;
import java.lang.reflect.*;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;

/** Runs a static method for samebits, by reflection. reflection.py describes the arguments. */
public class SamebitsHarness {
    static final Map<Class<?>, String> WORDS = Map.of(
        float.class, "f32", double.class, "f64", byte.class, "i8", short.class, "i16",
        char.class, "u16", int.class, "i32", long.class, "i64", boolean.class, "bool");
    static final int DEEPEST = 8;

    /** The lengths of the arrays in a row, in the order that they are met, and how many have been. */
    static int[] lengths;
    static int met;
    /** In place of the inputs: the value of every one of them. */
    static Integer sample;
    static ByteBuffer in, out = ByteBuffer.allocate(1 << 16).order(ByteOrder.LITTLE_ENDIAN);

    public static void main(String[] args) throws Exception {
        try {
            if (args[0].equals("list")) list(Files.readAllLines(Path.of(args[1])), args[2], args[3]);
            else call(args);
        } catch (Throwable thrown) {
            while (thrown.getCause() != null) thrown = thrown.getCause();
            String place = "";
            for (StackTraceElement frame : thrown.getStackTrace()) {
                boolean isUsers = frame.getModuleName() == null && !frame.getClassName().equals("SamebitsHarness");
                if (isUsers && place.isEmpty()) place = " (" + frame.getFileName() + ":" + frame.getLineNumber() + ")";
            }
            System.err.println(thrown + place);
            Runtime.getRuntime().halt(1);
        }
        System.out.flush();
        Runtime.getRuntime().halt(0);
    }

    static Class<?> load(String name) throws ClassNotFoundException {
        return Class.forName(name, false, ClassLoader.getSystemClassLoader());
    }

    static String key(Method method) {
        StringJoiner types = new StringJoiner(",", method.getName() + "(", ")");
        for (Class<?> type : method.getParameterTypes()) types.add(type.getSimpleName());
        return types.toString();
    }

    static void list(List<String> classes, String name, String output) throws Exception {
        StringJoiner found = new StringJoiner(",", "[", "]");
        for (String owner : classes) {
            for (Method method : load(owner).getDeclaredMethods()) {
                if (method.isSynthetic()) continue;
                StringJoiner parameters = new StringJoiner(",", "[", "]");
                boolean isWanted = method.getName().equals(name);
                for (Parameter each : isWanted ? method.getParameters() : new Parameter[0]) {
                    String own = each.isNamePresent() ? each.getName() : "";
                    parameters.add("[\"" + own + "\",\"\"," + shape(each.getType(), null, 0) + "]");
                }
                boolean gives = isWanted && method.getReturnType() != void.class;
                found.add("[\"" + owner + "\",\"" + key(method) + "\"," + Modifier.isStatic(method.getModifiers())
                    + "," + parameters + "," + (gives ? shape(method.getReturnType(), null, 0) : "null") + "]");
            }
        }
        Files.write(Path.of(output), found.toString().getBytes(StandardCharsets.UTF_8));
    }

    static final Map<Class<?>, List<Field>> FIELDS = new HashMap<>();

    static List<Field> fields(Class<?> type) {
        if (type == null || type == Object.class) return List.of();
        if (!FIELDS.containsKey(type)) {
            List<Field> found = new ArrayList<>(fields(type.getSuperclass()));
            for (Field each : type.getDeclaredFields()) {
                if (Modifier.isStatic(each.getModifiers()) || each.isSynthetic()) continue;
                each.setAccessible(true);
                found.add(each);
            }
            FIELDS.put(type, found);
        }
        return FIELDS.get(type);
    }

    /** An array has the length of the value's, or 0 if there is no value. */
    static String shape(Class<?> type, Object value, int depth) throws Exception {
        if (type.isPrimitive()) return "\"" + WORDS.get(type) + "\"";
        if (type.isEnum()) return "\"i32\"";
        if (type.isArray()) {
            int length = value == null ? 0 : Array.getLength(value);
            Object first = length == 0 ? null : Array.get(value, 0);
            return "[\"array\"," + shape(type.getComponentType(), first, depth + 1) + "," + length + "]";
        }
        if (depth > DEEPEST || type.getModule().isNamed() || Modifier.isAbstract(type.getModifiers())) {
            return "[\"other\",\"a " + type.getSimpleName() + "\"]";
        }
        StringJoiner members = new StringJoiner(",", "[\"record\",[", "]]");
        for (Field each : fields(type)) {
            members.add("[\"" + each.getName() + "\"," + shape(each.getType(), value == null ? null : each.get(value), depth + 1) + "]");
        }
        return members.toString();
    }

    static Object read(Class<?> type) throws Exception {
        if (type.isPrimitive() && sample != null) {
            if (type == boolean.class) return sample != 0;
            return type == char.class ? (Object) (char) (int) sample : (Object) sample.byteValue();
        }
        if (type == float.class) return in.getFloat();
        if (type == double.class) return in.getDouble();
        if (type == int.class) return in.getInt();
        if (type == long.class) return in.getLong();
        if (type == short.class) return in.getShort();
        if (type == char.class) return in.getChar();
        if (type == byte.class) return in.get();
        if (type == boolean.class) return in.get() != 0;
        if (type.isEnum()) return type.getEnumConstants()[sample != null ? 0 : in.getInt()];
        if (type.isArray()) {
            Object made = Array.newInstance(type.getComponentType(), lengths[met++]);
            for (int at = 0; at < Array.getLength(made); at++) Array.set(made, at, read(type.getComponentType()));
            return made;
        }
        List<Field> members = fields(type);
        Object[] values = new Object[members.size()];
        for (int at = 0; at < values.length; at++) values[at] = read(members.get(at).getType());
        if (type.getSuperclass().getName().equals("java.lang.Record")) {
            Constructor<?> canonical = type.getDeclaredConstructor(members.stream().map(Field::getType).toArray(Class[]::new));
            canonical.setAccessible(true);
            return canonical.newInstance(values);
        }
        // Only this makes an object without running any of its constructors.
        Field holder = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        holder.setAccessible(true);
        Object made = holder.getType().getMethod("allocateInstance", Class.class).invoke(holder.get(null), type);
        for (int at = 0; at < values.length; at++) members.get(at).set(made, values[at]);
        return made;
    }

    static void write(Class<?> type, Object value) throws Exception {
        if (value == null) throw new IllegalStateException("a result is null");
        if (type == float.class) out.putFloat((float) value);
        else if (type == double.class) out.putDouble((double) value);
        else if (type == int.class) out.putInt((int) value);
        else if (type == long.class) out.putLong((long) value);
        else if (type == short.class) out.putShort((short) value);
        else if (type == char.class) out.putChar((char) value);
        else if (type == byte.class) out.put((byte) value);
        else if (type == boolean.class) out.put((byte) ((boolean) value ? 1 : 0));
        else if (type.isEnum()) out.putInt(((Enum<?>) value).ordinal());
        else if (type.isArray()) {
            int length = Array.getLength(value), wanted = lengths[met++];
            if (length != wanted) throw new IllegalStateException("a result has " + length + " elements, and not " + wanted);
            for (int at = 0; at < length; at++) write(type.getComponentType(), Array.get(value, at));
        } else for (Field each : fields(type)) write(each.getType(), each.get(value));
    }

    static Object[] arguments(Method method) throws Exception {
        Class<?>[] types = method.getParameterTypes();
        Object[] given = new Object[types.length];
        met = 0;
        for (int at = 0; at < given.length; at++) given[at] = read(types[at]);
        return given;
    }

    static void call(String[] args) throws Throwable {
        Method method = Arrays.stream(load(args[1]).getDeclaredMethods())
            .filter(each -> !each.isSynthetic() && key(each).equals(args[2])).findFirst().orElseThrow();
        method.setAccessible(true);
        lengths = Arrays.stream(args[3].split(",")).skip(1).mapToInt(Integer::parseInt).toArray();
        Class.forName(args[1]);
        if (args[0].equals("describe")) {
            Throwable failure = null;
            for (String each : args[5].split(",")) {
                sample = Integer.valueOf(each);
                try {
                    String found = shape(method.getReturnType(), method.invoke(null, arguments(method)), 0);
                    Files.write(Path.of(args[6]), ("[" + found + "]").getBytes(StandardCharsets.UTF_8));
                    return;
                } catch (InvocationTargetException thrown) {
                    if (failure == null) failure = thrown;
                }
            }
            throw failure;
        }
        in = ByteBuffer.wrap(Files.readAllBytes(Path.of(args[5]))).order(ByteOrder.LITTLE_ENDIAN);
        Class<?>[] types = method.getParameterTypes();
        try (FileOutputStream answers = new FileOutputStream(args[6])) {
            for (int row = Integer.parseInt(args[7]); row > 0; row--) {
                Object[] given = arguments(method);
                Object result = method.invoke(null, given);
                out.clear();
                if (method.getReturnType() != void.class) write(method.getReturnType(), result);
                for (int at = 0; at < given.length; at++) if (args[4].charAt(at + 1) == '1') write(types[at], given[at]);
                answers.write(out.array(), 0, out.position());
            }
        }
    }
}
